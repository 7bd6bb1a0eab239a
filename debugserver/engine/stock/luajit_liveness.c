#include "engine/stock/luajit_liveness.h"

#include <stdlib.h>
#include <string.h>

#include "engine/compat/outline.h"
#include "text/array.h"

enum {
    /* The version of LuaJIT 2.1's dumps, which fixes the opcodes below. */
    VERSION_OFFSET = 3,
    KNOWN_VERSION = 2,
    CAPTURES_LOCAL = 0x8000,

    READS_A = 1 << 0,
    READS_B = 1 << 1,
    READS_C = 1 << 2, /* Or D, which is the same for a slot. */
    WRITES_A = 1 << 3,
    WRITES_FROM_A = 1 << 4,
    WRITES_A_TO_D = 1 << 5,
    MAY_SKIP = 1 << 6,
    MAY_JUMP = 1 << 7,
    NEVER_GOES_ON = 1 << 8,
};

/* Each row holds for the opcodes up to its own. Reads of temporaries are left out. */
static const struct {
    unsigned last_opcode;
    unsigned effects;
} rows[] = {
    {5, READS_A | READS_C | MAY_SKIP},   /* ISNEV */
    {11, READS_A | MAY_SKIP},            /* ISNEP */
    {13, WRITES_A | READS_C | MAY_SKIP}, /* ISFC */
    {15, READS_C | MAY_SKIP},            /* ISF */
    {17, READS_A},                       /* ISNUM */
    {21, WRITES_A | READS_C},            /* LEN */
    {31, WRITES_A | READS_B},            /* MODNV */
    {37, WRITES_A | READS_B | READS_C},  /* POW */
    {43, WRITES_A},                      /* KPRI */
    {44, WRITES_A_TO_D},                 /* KNIL */
    {45, WRITES_A},                      /* UGET */
    {46, READS_C},                       /* USETV */
    {49, 0},                             /* USETP */
    {50, MAY_JUMP | NEVER_GOES_ON},      /* UCLO */
    {54, WRITES_A},                      /* GGET */
    {55, READS_A},                       /* GSET */
    {56, WRITES_A | READS_B | READS_C},  /* TGETV */
    {58, WRITES_A | READS_B},            /* TGETB */
    {59, WRITES_A | READS_B | READS_C},  /* TGETR */
    {60, READS_A | READS_B | READS_C},   /* TSETV */
    {62, READS_A | READS_B},             /* TSETB */
    {63, 0},                             /* TSETM */
    {64, READS_A | READS_B | READS_C},   /* TSETR */
    {66, WRITES_FROM_A},                 /* CALL */
    {68, NEVER_GOES_ON},                 /* CALLT */
    {71, WRITES_FROM_A},                 /* VARG */
    {72, MAY_JUMP | NEVER_GOES_ON},      /* ISNEXT */
    {75, NEVER_GOES_ON},                 /* RET0 */
    {76, READS_A | NEVER_GOES_ON},       /* RET1 */
    {84, WRITES_FROM_A | MAY_JUMP},      /* The starts and ends of `for` loops */
    {87, 0},                             /* LOOP */
    {88, MAY_JUMP | NEVER_GOES_ON},      /* JMP */
};

typedef struct LivenessSearch {
    int line;
    unsigned slot;
    ARRAY(bool) captures; /* For each function that awaits its parent: it captures that slot. */
    bool is_live;
    bool may_be_assigned;
    bool has_failed;
} LivenessSearch;

static unsigned effects_of(unsigned opcode) {
    for (size_t index = 0; index < COUNT_OF(rows); index++) {
        if (opcode <= rows[index].last_opcode) {
            return rows[index].effects;
        }
    }
    return NEVER_GOES_ON;
}

static uint32_t word_at(const Outline *outline, size_t position) {
    uint32_t word;
    memcpy(&word, outline->instructions + position * sizeof word, sizeof word);
    return word;
}

static bool writes(uint32_t word, unsigned slot) {
    unsigned effects = effects_of(word & UINT8_MAX);
    unsigned a = word >> 8 & UINT8_MAX;
    return ((effects & WRITES_A) && a == slot) || ((effects & WRITES_FROM_A) && a <= slot) ||
           ((effects & WRITES_A_TO_D) && a <= slot && slot <= word >> 16);
}

static bool is_live_before(const Outline *outline, const bool *live, size_t position,
                           unsigned slot) {
    uint32_t word = word_at(outline, position);
    unsigned effects = effects_of(word & UINT8_MAX);
    unsigned a = word >> 8 & UINT8_MAX;
    unsigned d = word >> 16;
    if (((effects & READS_A) && a == slot) || ((effects & READS_B) && d >> 8 == slot) ||
        ((effects & READS_C) && (d & UINT8_MAX) == slot)) {
        return true;
    }
    if (writes(word, slot)) {
        return false;
    }
    size_t target = position + d - INT16_MAX;
    return (!(effects & NEVER_GOES_ON) && live[position + 1]) ||
           ((effects & MAY_SKIP) && live[position + 2]) ||
           ((effects & MAY_JUMP) && target < outline->instruction_count && live[target]);
}

static bool is_live_on_line(const Outline *outline, int line, unsigned slot) {
    bool *live = memory_allocate_cleared((outline->instruction_count + 2) * sizeof *live);
    if (!live) {
        return false;
    }
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (size_t position = outline->instruction_count; position-- > 0;) {
            if (!live[position] && is_live_before(outline, live, position, slot)) {
                live[position] = has_changed = true;
            }
        }
    }
    /* A stack overflow comes at the function's start, which a dump leaves out. */
    size_t count = line == outline->first_line;
    size_t live_count = count > 0 && live[0];
    for (size_t position = 0; position < outline->line_count; position++) {
        count += outline->lines[position] == line;
        live_count += outline->lines[position] == line && live[position];
    }
    memory_free(live);
    return count > 0 && live_count == count;
}

/* In a dump, the origins of the upvalues follow the instructions. */
static bool captures_slot(const Outline *outline, unsigned slot) {
    const unsigned char *origins =
        outline->instructions + outline->instruction_count * sizeof(uint32_t);
    for (size_t index = 0; index < outline->upvalue_count; index++) {
        uint16_t origin;
        memcpy(&origin, origins + index * sizeof origin, sizeof origin);
        if ((origin & CAPTURES_LOCAL) && (origin & UINT8_MAX) == slot) {
            return true;
        }
    }
    return false;
}

/* The function itself is visited last, so its answer stands. */
static void visit(void *context, const Outline *outline) {
    LivenessSearch *search = context;
    bool is_captured = false;
    for (size_t left = outline->child_count; left > 0 && search->captures.count > 0; left--) {
        is_captured |= search->captures.items[--search->captures.count];
    }
    search->has_failed |= !ARRAY_PUSH(&search->captures, captures_slot(outline, search->slot));
    search->is_live = is_captured || is_live_on_line(outline, search->line, search->slot);
    search->may_be_assigned = is_captured;
    for (size_t position = 0; position < outline->instruction_count; position++) {
        search->may_be_assigned |= writes(word_at(outline, position), search->slot);
    }
}

static bool search_function(lua_State *thread, LivenessSearch *search) {
    Text dump = {0};
    bool is_read = outline_dump(thread, &dump) && dump.length > VERSION_OFFSET &&
                   text_string(&dump)[VERSION_OFFSET] == KNOWN_VERSION &&
                   outline_read(&dump, visit, search);
    text_free(&dump);
    ARRAY_FREE(&search->captures);
    return is_read && !search->has_failed;
}

bool liveness_is_live(lua_State *thread, int line, unsigned slot) {
    LivenessSearch search = {.line = line, .slot = slot};
    return search_function(thread, &search) && search.is_live;
}

bool liveness_may_be_assigned(lua_State *thread, unsigned slot) {
    LivenessSearch search = {.slot = slot};
    return !search_function(thread, &search) || search.may_be_assigned;
}

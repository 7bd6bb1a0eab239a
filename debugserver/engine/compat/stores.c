#include "engine/compat/stores.h"

#include <stdatomic.h>
#include <string.h>

#include "engine/compat/outline.h"

enum {
    /* Beside the kinds of store, an opcode can have these roles. */
    ROLE_CONSTRUCTOR = STORE_GLOBAL + 1,
    ROLE_JUMP,
    LAST_INSTRUCTION = -1,
};

/* Each is one line of the sample. */
static const struct {
    const char *text;
    int instruction; /* Which of the line's has the role. */
    unsigned char role;
} samples[] = {
    {"t[k] = k", LAST_INSTRUCTION, STORE_FIELD},
    {"t.x = k", LAST_INSTRUCTION, STORE_FIELD},
    {"t[1] = k", LAST_INSTRUCTION, STORE_FIELD},
    {"u = k", LAST_INSTRUCTION, STORE_UPVALUE},
    {"u = 's'", LAST_INSTRUCTION, STORE_UPVALUE},
    {"u = 1", LAST_INSTRUCTION, STORE_UPVALUE},
    {"u = nil", LAST_INSTRUCTION, STORE_UPVALUE},
    {"g = k", LAST_INSTRUCTION, COMPAT_HAS_ENV_VARIABLE ? STORE_UPVALUE_FIELD : STORE_GLOBAL},
    {"local empty = {}", 0, ROLE_CONSTRUCTOR},
    {"local filled = { x = 1 }", 0, ROLE_CONSTRUCTOR},
    {"if t then k = t end", 1, ROLE_JUMP},
};

/* By opcode. Several OS threads may learn them at once, and then store the same values. */
static atomic_uchar roles[UINT8_MAX + 1];
static atomic_bool has_roles;

typedef struct Decoded {
    unsigned opcode;
    int a;
    int table;   /* The register that a store to a field writes through. */
    int upvalue; /* The upvalue that a store to one sets. */
} Decoded;

typedef struct Search {
    bool is_luajit;
    const void *function;
    StoreList *stores;
    size_t first_store;
    size_t learned_count;
    bool has_failed;
} Search;

static Decoded decode(const Search *search, const Outline *outline, size_t position) {
    uint32_t word;
    memcpy(&word, outline->instructions + position * sizeof word, sizeof word);
    if (search->is_luajit) {
        int a = (int)(word >> 8 & 0xff);
        return (Decoded){word & 0xff, a, (int)(word >> 24), a};
    }
    if (LUA_VERSION_NUM >= 504) {
        int a = (int)(word >> 7 & 0xff);
        return (Decoded){word & 0x7f, a, a, (int)(word >> 16 & 0xff)};
    }
    int a = (int)(word >> 6 & 0xff);
    return (Decoded){word & 0x3f, a, a, (int)(word >> 23)};
}

static bool visit_dump(lua_State *thread, void (*visit)(void *, const Outline *), Search *search) {
    Text dump = {0};
    bool is_read = outline_dump(thread, &dump) && outline_read(&dump, visit, search);
    text_free(&dump);
    return is_read && !search->has_failed;
}

/* ---- Learning the opcodes ---- */

static void learn_from_outline(void *context, const Outline *outline) {
    Search *search = context;
    int index = 0;
    for (size_t position = 0; outline->first_line == 1 && position < outline->line_count;
         position++) {
        int line = outline->lines[position];
        bool is_last = position + 1 == outline->line_count || outline->lines[position + 1] != line;
        size_t sample = (size_t)line - 2;
        if (sample < COUNT_OF(samples) && (samples[sample].instruction == LAST_INSTRUCTION
                                               ? is_last
                                               : samples[sample].instruction == index)) {
            roles[decode(search, outline, position).opcode] = samples[sample].role;
            search->learned_count++;
        }
        index = is_last ? 0 : index + 1;
    }
}

static bool learn_roles(lua_State *thread) {
    luaL_Buffer code;
    luaL_buffinit(thread, &code);
    luaL_addstring(&code, "local u; return function(t, k)\n");
    for (size_t index = 0; index < COUNT_OF(samples); index++) {
        luaL_addstring(&code, samples[index].text);
        luaL_addstring(&code, "\n");
    }
    luaL_addstring(&code, "end");
    luaL_pushresult(&code);
    const char *text = lua_tostring(thread, -1);
    Search search = {.is_luajit = compat_is_luajit(thread)};
    bool is_learned = compat_load_text(thread, text, strlen(text), "=moonstep") == LUA_OK &&
                      visit_dump(thread, learn_from_outline, &search) &&
                      search.learned_count == COUNT_OF(samples);
    lua_pop(thread, 2);
    return is_learned;
}

/* ---- Finding stores ---- */

/* A temporary is loaded by the last instruction that names it. After a jump that load may have been
 * skipped, as in `(cache or {}).x = 1`. */
static bool follows_constructor(const Search *search, const Outline *outline, size_t store) {
    int table = decode(search, outline, store).table;
    for (size_t position = store; position-- > 0;) {
        Decoded earlier = decode(search, outline, position);
        if (earlier.a == table && roles[earlier.opcode] != STORE_FIELD) {
            return roles[earlier.opcode] == ROLE_CONSTRUCTOR &&
                   (position == 0 ||
                    roles[decode(search, outline, position - 1).opcode] != ROLE_JUMP);
        }
    }
    return false;
}

/* Inner functions are visited first, so each visit replaces what the one before it found. */
static void find_in_outline(void *context, const Outline *outline) {
    Search *search = context;
    search->stores->count = search->first_store;
    for (size_t position = 0; position < outline->instruction_count; position++) {
        Decoded instruction = decode(search, outline, position);
        unsigned role = roles[instruction.opcode];
        if (role == STORE_NONE || role > STORE_GLOBAL) {
            continue;
        }
        Store store = {search->function, role, .position = (int)position,
                       .line = outline_line(outline, position)};
        store.number = 1 + (role == STORE_UPVALUE ? instruction.upvalue : instruction.table);
        store.follows_constructor =
            role == STORE_FIELD && store.line > 0 && follows_constructor(search, outline, position);
        search->has_failed |= !ARRAY_PUSH(search->stores, store);
    }
}

bool stores_find(lua_State *thread, StoreList *stores) {
    if (!has_roles && !learn_roles(thread)) {
        return false;
    }
    has_roles = true;
    Search search = {compat_is_luajit(thread), lua_topointer(thread, -1), stores,
                     .first_store = stores->count};
    return visit_dump(thread, find_in_outline, &search);
}

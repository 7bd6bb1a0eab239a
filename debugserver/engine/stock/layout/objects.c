#include "engine/stock/layout/objects.h"

#include <assert.h>
#include <stdatomic.h>
#include <string.h>

#include "engine/compat/hooks.h"
#include "engine/compat/outline.h"
#include "engine/word_map.h"
#include "text/array.h"

enum {
    /* Every object starts with the link to the next, and then these two bytes. */
    TAG_OFFSET = sizeof(void *),
    MARKS_OFFSET = TAG_OFFSET + 1,
    /* The end of a load is further up the C stack than this from where it makes a prototype, and
     * nothing before that prototype is complete is. */
    LOADER_FRAME_BYTES = 128,
    HAS_RELATIVE_LINES = LUA_VERSION_NUM >= 504,
    /* The sample's function is far down, and has gaps that relative lines cannot span. */
    SAMPLE_GAP = 301,
    SAMPLE_GAP_COUNT = 7,
    LONG_NAME_LENGTH = 200,
};

/* An instruction whose line is written in full. */
typedef struct Anchor {
    int position;
    int line;
} Anchor;

/* A string's bytes are at this offset, or are pointed to from there. */
typedef struct StringLayout {
    unsigned char tag;
    size_t offset;
    bool is_indirect;
} StringLayout;

static struct {
    ptrdiff_t newest_offset; /* These two count from the main coroutine. */
    ptrdiff_t white_offset;  /* Of the marks that a new object gets. */
    unsigned char white_bits;
    unsigned char coroutine_tag;
    size_t stack_offset; /* In a coroutine. */
    unsigned char body_tag;
    size_t body_size;
    size_t body_offset; /* In a closure. The rest are in a prototype. */
    size_t name_offset;
    size_t first_line_offset;
    size_t last_line_offset;
    size_t code_offset;
    size_t lines_offset;
    size_t count_offsets[2]; /* Of the code and of its lines, in either order. */
    size_t anchors_offset;
    size_t anchor_count_offset;
    StringLayout strings[2]; /* Short and long. */
} layout;

static const void *pointer_at(const void *block, size_t offset) {
    const void *pointer;
    memcpy(&pointer, (const char *)block + offset, sizeof pointer);
    return pointer;
}

static int int_at(const void *block, size_t offset) {
    int number;
    memcpy(&number, (const char *)block + offset, sizeof number);
    return number;
}

static unsigned char byte_at(const void *block, ptrdiff_t offset) {
    return ((const unsigned char *)block)[offset];
}

/* ---- Reading ---- */

const void *objects_newest(lua_State *main_thread) {
    return atomic_load_explicit((void *_Atomic *)((char *)main_thread + layout.newest_offset),
                                memory_order_relaxed);
}

bool objects_is_dead(lua_State *main_thread, const void *object) {
    return byte_at(object, MARKS_OFFSET) & layout.white_bits &
           ~byte_at(main_thread, layout.white_offset);
}

void objects_visit(lua_State *main_thread, void (*visit_prototype)(void *context, const void *body),
                   void (*visit_coroutine)(lua_State *thread), void *context) {
    for (const void *object = objects_newest(main_thread); object; object = pointer_at(object, 0)) {
        /* Objects mostly lie in the order of their age, and the walk waits only for memory. */
        __builtin_prefetch((const void *)((uintptr_t)object - 2048));
        unsigned char tag = byte_at(object, TAG_OFFSET);
        if (tag == layout.body_tag && !objects_is_dead(main_thread, object)) {
            visit_prototype(context, object);
        } else if (tag == layout.coroutine_tag && !objects_is_dead(main_thread, object)) {
            visit_coroutine((lua_State *)object);
        }
    }
}

void objects_visit_chunk(lua_State *main_thread, const void *outermost,
                         void (*visit)(void *context, const void *body), void *context) {
    for (const void *object = objects_newest(main_thread); object && object != outermost;
         object = pointer_at(object, 0)) {
        if (byte_at(object, TAG_OFFSET) == layout.body_tag) {
            visit(context, object);
        }
    }
    visit(context, outermost);
}

/* Lua keeps a few slots spare above every stack, for its own pushes. */
bool objects_push_coroutine(lua_State *main_thread, lua_State *thread, lua_State *coroutine) {
    if (!pointer_at(coroutine, layout.stack_offset) || objects_is_dead(main_thread, coroutine)) {
        return false;
    }
    lua_pushthread(coroutine);
    lua_xmove(coroutine, thread, 1);
    return true;
}

size_t objects_body_size(void) {
    return layout.body_size;
}

bool objects_is_body(const void *block) {
    return byte_at(block, TAG_OFFSET) == layout.body_tag;
}

bool objects_has_loader_returned(uintptr_t frame_then, uintptr_t frame_now) {
    return frame_now > frame_then + LOADER_FRAME_BYTES;
}

const void *objects_body_of(lua_State *thread, int index) {
    return pointer_at(lua_topointer(thread, index), layout.body_offset);
}

static const char *read_string(const void *string) {
    StringLayout kind = layout.strings[byte_at(string, TAG_OFFSET) != layout.strings[0].tag];
    return kind.is_indirect ? pointer_at(string, kind.offset) : (const char *)string + kind.offset;
}

int objects_first_line(const void *body) {
    return int_at(body, layout.first_line_offset);
}

BodyView objects_view_body(const void *body) {
    const void *name = pointer_at(body, layout.name_offset);
    size_t one = (size_t)int_at(body, layout.count_offsets[0]);
    size_t other = (size_t)int_at(body, layout.count_offsets[1]);
    Bytecode code = {pointer_at(body, layout.code_offset), one > other ? one : other};
    size_t line_count = one > other ? other : one;
    if (!code.instructions || (line_count && line_count != code.count) || !flow_is_complete(code)) {
        code.count = 0;
    }
    bool is_stripped = code.count > 0 && line_count == 0;
    return (BodyView){name          ? read_string(name)
                      : is_stripped ? "=?"
                                    : NULL,
                      objects_first_line(body), int_at(body, layout.last_line_offset), code,
                      code.count > 0 && !is_stripped && pointer_at(body, layout.lines_offset)};
}

void objects_read_lines(const void *body, int *lines) {
    BodyView view = objects_view_body(body);
    assert(view.has_lines);
    const signed char *distances = pointer_at(body, layout.lines_offset);
    if (!HAS_RELATIVE_LINES) {
        memcpy(lines, distances, view.code.count * sizeof(int));
        return;
    }
    const Anchor *anchor = pointer_at(body, layout.anchors_offset);
    int anchors_left = anchor ? int_at(body, layout.anchor_count_offset) : 0;
    unsigned line = (unsigned)view.first_line;
    for (size_t position = 0; position < view.code.count; position++) {
        if (distances[position] == INT8_MIN && anchors_left-- > 0) {
            line = (unsigned)anchor++->line;
        } else {
            line += (unsigned)distances[position];
        }
        lines[position] = (int)line;
    }
}

/* ---- Learning ---- */

typedef struct ScratchHeap {
    lua_State *thread;
    const char *first_block; /* It holds the main coroutine and the global state. */
    WordMap sizes;           /* Of the live blocks. */
    Text source;
    Text dump;
    ARRAY(int) lines; /* Of the sample's function, from its dump. */
    const unsigned char *instructions;
    bool is_learned;

    /* While a load is watched. */
    bool is_watching;
    const void *loading;
    uintptr_t loading_frame;
    void *loaded_copy; /* The prototype as it was when the load seemed to have ended. */
} ScratchHeap;

static void watch_load(ScratchHeap *scratch, const void *block, size_t size, uintptr_t frame) {
    if (scratch->loading && !objects_is_body(scratch->loading)) {
        scratch->loading = NULL;
    }
    if (!scratch->loading && size == layout.body_size) {
        scratch->loading = block;
        scratch->loading_frame = frame;
    } else if (scratch->loading && objects_has_loader_returned(scratch->loading_frame, frame)) {
        memcpy(scratch->loaded_copy, scratch->loading, layout.body_size);
        scratch->is_watching = false;
    }
}

/* Blocks start out clear, so that nothing in them is left over. */
static void *allocate(void *context, void *block, size_t old_size, size_t new_size) {
    ScratchHeap *scratch = context;
    void *result = new_size > 0 ? calloc(1, new_size) : NULL;
    if (new_size > 0 &&
        (!result || !word_map_set(&scratch->sizes, (uintptr_t)result, (void *)new_size))) {
        free(result);
        return NULL;
    }
    if (scratch->is_watching) {
        watch_load(scratch, result, block ? 0 : new_size, (uintptr_t)__builtin_frame_address(0));
    }
    if (block && result) {
        memcpy(result, block, old_size < new_size ? old_size : new_size);
    }
    word_map_remove(&scratch->sizes, (uintptr_t)block);
    free(block);
    scratch->first_block = scratch->first_block ? scratch->first_block : result;
    return result;
}

/* 0 unless it is the start of a live block. */
static size_t size_of(const ScratchHeap *scratch, const void *block) {
    return (size_t)word_map_get(&scratch->sizes, (uintptr_t)block);
}

/* Gives how many times the block holds this value, and the first `limit` of its offsets. */
static size_t find(const void *block, size_t size, const void *value, size_t value_size,
                   size_t *offsets, size_t limit) {
    size_t count = 0;
    for (size_t offset = 0; offset + value_size <= size; offset += value_size) {
        if (memcmp((const char *)block + offset, value, value_size) == 0 && count++ < limit) {
            offsets[count - 1] = offset;
        }
    }
    return count;
}

static bool find_int(const void *body, int value, size_t *offset) {
    return find(body, layout.body_size, &value, sizeof value, offset, 1) == 1;
}

/* Finds the one word that points to a block of this size, and with these bytes if any are given. */
static bool find_array(const ScratchHeap *scratch, const void *body, const void *bytes, size_t size,
                       size_t *found) {
    size_t count = 0;
    for (size_t offset = 0; offset < layout.body_size; offset += sizeof(void *)) {
        const void *array = pointer_at(body, offset);
        if (offset > 0 && size_of(scratch, array) == size &&
            (!bytes || memcmp(array, bytes, size) == 0)) {
            *found = offset;
            count++;
        }
    }
    return count == 1;
}

static const void *make_table(lua_State *thread) {
    lua_newtable(thread);
    return lua_topointer(thread, -1);
}

/* It is the first word that points to the start of a larger block once the stack has grown. */
static bool learn_stack(const ScratchHeap *scratch) {
    enum {
        LEAST_WORDS = 12,
        SLOTS = 1000
    };
    lua_State *coroutine = lua_newthread(scratch->thread);
    bool has_grown = lua_checkstack(coroutine, SLOTS);
    for (size_t word = 1; has_grown && word < LEAST_WORDS; word++) {
        layout.stack_offset = word * sizeof(void *);
        if (size_of(scratch, pointer_at(coroutine, layout.stack_offset)) >=
            SLOTS * sizeof(void *)) {
            return true;
        }
    }
    return false;
}

static bool learn_list(const ScratchHeap *scratch) {
    lua_State *thread = scratch->thread;
    const void *older = make_table(thread);
    const void *newer = make_table(thread);
    size_t offset = 0;
    if (find(scratch->first_block, size_of(scratch, scratch->first_block), &newer, sizeof newer,
             &offset, 1) != 1) {
        return false;
    }
    layout.newest_offset = scratch->first_block + offset - (const char *)thread;
    const void *coroutine = lua_newthread(thread);
    layout.coroutine_tag = byte_at(coroutine, TAG_OFFSET);
    return pointer_at(newer, 0) == older && byte_at(newer, TAG_OFFSET) == LUA_TTABLE &&
           layout.coroutine_tag == LUA_TTHREAD && objects_newest(thread) == coroutine;
}

/* Each collection swaps two bits in the marks of new objects, and in one byte of the global state.
 */
static bool learn_white(const ScratchHeap *scratch) {
    enum {
        ROUNDS = 4
    };
    lua_State *thread = scratch->thread;
    size_t size = size_of(scratch, scratch->first_block);
    unsigned char *blocks = malloc(ROUNDS * size);
    unsigned char marks[ROUNDS];
    for (size_t round = 0; blocks && round < ROUNDS; round++) {
        lua_gc(thread, LUA_GCCOLLECT, 0);
        lua_gc(thread, LUA_GCSTOP, 0);
        marks[round] = byte_at(make_table(thread), MARKS_OFFSET);
        memcpy(blocks + round * size, scratch->first_block, size);
    }
    layout.white_bits = blocks ? marks[0] ^ marks[1] : 0;
    size_t found = 0;
    for (size_t offset = 0; layout.white_bits && offset < size; offset++) {
        ptrdiff_t distance = scratch->first_block + offset - (const char *)thread;
        bool follows = distance != MARKS_OFFSET;
        for (size_t round = 0; round < ROUNDS; round++) {
            follows &=
                (blocks[round * size + offset] ^ marks[round]) == (blocks[offset] ^ marks[0]) &&
                (blocks[round * size + offset] & layout.white_bits) == marks[round];
        }
        if (follows) {
            layout.white_offset = distance;
            found++;
        }
    }
    free(blocks);
    return found == 1 && __builtin_popcount(layout.white_bits) == 2;
}

static void append_gap(Text *source) {
    for (int line = 0; line < SAMPLE_GAP; line++) {
        text_append_string(source, "\n");
    }
}

/* Pushes the sample's function, with its main chunk below it. */
static bool push_sample(ScratchHeap *scratch, const char *name) {
    Text *source = &scratch->source;
    if (source->length == 0) {
        append_gap(source);
        text_append_string(source, "return function(a) a = a * a\n a = -a");
        for (int gap = 0; gap < SAMPLE_GAP_COUNT; gap++) {
            append_gap(source);
            text_append_string(source, "a = a * a + a - a");
        }
        text_append_string(source, "\nend");
    }
    if (source->failed ||
        compat_load_text(scratch->thread, source->bytes, source->length, name) != LUA_OK) {
        return false;
    }
    lua_pushvalue(scratch->thread, -1);
    lua_call(scratch->thread, 0, 1);
    return true;
}

static void keep_outline(void *context, const Outline *outline) {
    ScratchHeap *scratch = context;
    if (outline->line_count == outline->instruction_count &&
        ARRAY_RESERVE(&scratch->lines, outline->line_count)) {
        memcpy(scratch->lines.items, outline->lines, outline->line_count * sizeof(int));
        scratch->lines.count = outline->line_count;
        scratch->instructions = outline->instructions;
    }
}

static lua_Debug describe(lua_State *thread) {
    lua_Debug function;
    lua_pushvalue(thread, -1);
    lua_getinfo(thread, ">S", &function);
    return function;
}

/* The sample's function is on top of the stack, here and in the next two. */
static bool learn_closure(const ScratchHeap *scratch) {
    lua_Debug function = describe(scratch->thread);
    const void *closure = lua_topointer(scratch->thread, -1);
    for (size_t offset = sizeof(void *); offset < size_of(scratch, closure);
         offset += sizeof(void *)) {
        const void *body = pointer_at(closure, offset);
        layout.body_size = size_of(scratch, body);
        if (find_int(body, function.linedefined, &layout.first_line_offset) &&
            find_int(body, function.lastlinedefined, &layout.last_line_offset)) {
            layout.body_offset = offset;
            layout.body_tag = byte_at(body, TAG_OFFSET);
            return layout.body_size % sizeof(void *) == 0;
        }
    }
    return false;
}

static bool learn_arrays(ScratchHeap *scratch) {
    if (!outline_dump(scratch->thread, &scratch->dump) ||
        !outline_read(&scratch->dump, keep_outline, scratch) || scratch->lines.count == 0) {
        return false;
    }
    const void *body = objects_body_of(scratch->thread, -1);
    size_t count = scratch->lines.count;
    if (find(body, layout.body_size, &(int){(int)count}, sizeof(int), layout.count_offsets, 2) !=
            2 ||
        !find_array(scratch, body, scratch->instructions, count * sizeof(uint32_t),
                    &layout.code_offset)) {
        return false;
    }
    if (!HAS_RELATIVE_LINES) {
        return find_array(scratch, body, scratch->lines.items, count * sizeof(int),
                          &layout.lines_offset);
    }
    return find_array(scratch, body, NULL, count, &layout.lines_offset) &&
           find_array(scratch, body, NULL, SAMPLE_GAP_COUNT * sizeof(Anchor),
                      &layout.anchors_offset) &&
           find_int(body, SAMPLE_GAP_COUNT, &layout.anchor_count_offset);
}

static bool learn_name(const ScratchHeap *scratch, StringLayout *kind) {
    const char *name = describe(scratch->thread).source;
    const void *body = objects_body_of(scratch->thread, -1);
    for (size_t offset = sizeof(void *); offset < layout.body_size; offset += sizeof(void *)) {
        const char *string = pointer_at(body, offset);
        size_t start = (uintptr_t)name - (uintptr_t)string;
        if (start < size_of(scratch, string)) {
            layout.name_offset = offset;
            *kind = (StringLayout){byte_at(string, TAG_OFFSET), start, false};
            /* One whose bytes can lie elsewhere points to them. */
            kind->is_indirect = find(string, start, &name, sizeof name, &kind->offset, 1) == 1;
            return true;
        }
    }
    return false;
}

/* ---- Proving ---- */

static bool reads_back(const ScratchHeap *scratch) {
    lua_Debug function = describe(scratch->thread);
    const void *body = objects_body_of(scratch->thread, -1);
    BodyView view = objects_view_body(body);
    size_t count = scratch->lines.count;
    int *lines = view.has_lines && view.code.count == count ? calloc(count, sizeof(int)) : NULL;
    if (!lines) {
        return false;
    }
    objects_read_lines(body, lines);
    bool is_same = memcmp(lines, scratch->lines.items, count * sizeof(int)) == 0 &&
                   view.name == function.source && view.first_line == function.linedefined &&
                   view.last_line == function.lastlinedefined &&
                   !objects_is_dead(scratch->thread, body);
    free(lines);
    return is_same;
}

/* Pushes the chunk, and gives whether it was complete when its load seemed to end. */
static bool is_load_seen(ScratchHeap *scratch, const Text *chunk) {
    scratch->loaded_copy = lua_newuserdata(scratch->thread, layout.body_size);
    scratch->loading = NULL;
    scratch->is_watching = true;
    bool is_seen =
        luaL_loadbuffer(scratch->thread, chunk->bytes, chunk->length, "=seen") == LUA_OK &&
        !scratch->is_watching && scratch->loading == objects_body_of(scratch->thread, -1);
    scratch->is_watching = false;
    return is_seen && memcmp(scratch->loaded_copy, scratch->loading, layout.body_size) == 0;
}

static int learn(lua_State *thread) {
    ScratchHeap *scratch = lua_touserdata(thread, 1);
    char long_name[LONG_NAME_LENGTH + 1] = {0};
    memset(long_name, '=', LONG_NAME_LENGTH);
    luaL_checkstack(thread, 2 * LUA_MINSTACK, NULL);
    lua_gc(thread, LUA_GCSTOP, 0);
    scratch->is_learned = learn_list(scratch) && learn_stack(scratch) && learn_white(scratch) &&
                          push_sample(scratch, "=short") && learn_closure(scratch) &&
                          learn_arrays(scratch) && learn_name(scratch, &layout.strings[0]) &&
                          reads_back(scratch) && push_sample(scratch, long_name) &&
                          learn_name(scratch, &layout.strings[1]) && reads_back(scratch) &&
                          is_load_seen(scratch, &scratch->source) &&
                          is_load_seen(scratch, &scratch->dump) && reads_back(scratch);
    return 0;
}

bool objects_learn(void) {
    ScratchHeap scratch = {0};
    scratch.thread = compat_new_state(allocate, &scratch);
    if (scratch.thread) {
        compat_protect(scratch.thread, learn, &scratch);
        lua_close(scratch.thread);
    }
    word_map_free(&scratch.sizes);
    text_free(&scratch.source);
    text_free(&scratch.dump);
    ARRAY_FREE(&scratch.lines);
    return scratch.is_learned;
}

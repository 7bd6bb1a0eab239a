#include "engine/stock/layout/puc_room.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "engine/compat/hooks.h"

enum {
    /* Lua 5.1 limits the number of frames, and later versions that of slots. */
    FRAME_LIMIT = 20000,
    SLOT_LIMIT = 1000000,
    /* Two of the largest frames, which are the program's and a condition's, and a hook's slots. */
    NEEDED_SLOTS = 600,
    NEEDED_CALLS = 8,
    /* After an overflow, a message handler gets 200 more slots and at least 20 more C calls. */
    NEEDED_HANDLER_SLOTS = 100,
    HANDLER_CALLS = 20,

    COROUTINE_SIZE = 22 * sizeof(void *),      /* Every lua_State is at least as long. */
    MAIN_COROUTINE_SIZE = 26 * sizeof(void *), /* None is longer, and the global state follows. */
    SAMPLE_SLOTS = 1000,
    /* Lua 5.1 doubles its array of frames, from the first size to the second at that depth. */
    FIRST_FRAMES = 8,
    SAMPLE_FRAMES = 128,
    SAMPLE_DEPTH = 100,
};

/* These are offsets in a coroutine, and 0 where they are not known. */
static struct {
    size_t top_offset;
    size_t stack_offset;
    size_t end_offset;
    size_t frame_capacity_offset;
    size_t call_count_offset;
    intptr_t slot_size;
    int call_limit; /* The count of C calls at which Lua raises an error. */
} layout;

static intptr_t word_at(const void *block, size_t offset) {
    intptr_t word;
    memcpy(&word, (const char *)block + offset, sizeof word);
    return word;
}

static int count_at(const void *block, size_t offset) {
    uint16_t count;
    memcpy(&count, (const char *)block + offset, sizeof count);
    return count;
}

static bool has_calls(const lua_State *thread) {
    int left = layout.call_limit - count_at(thread, layout.call_count_offset);
    return (left > 0 ? left : left + HANDLER_CALLS) > NEEDED_CALLS;
}

static bool has_frames(const lua_State *thread, const lua_Debug *frame) {
    int capacity = count_at(thread, layout.frame_capacity_offset);
    return 2 * capacity <= FRAME_LIMIT || (intptr_t)frame->i_ci + NEEDED_CALLS < capacity;
}

static bool has_slots(const lua_State *thread) {
    intptr_t top = word_at(thread, layout.top_offset);
    intptr_t end = word_at(thread, layout.end_offset);
    intptr_t limit = word_at(thread, layout.stack_offset) + SLOT_LIMIT * layout.slot_size;
    return end > limit ? end - top > NEEDED_HANDLER_SLOTS * layout.slot_size
                       : limit - top > NEEDED_SLOTS * layout.slot_size;
}

bool puc_has_room(const lua_State *thread, const lua_Debug *frame) {
    if (layout.call_count_offset && !has_calls(thread)) {
        return false;
    }
    return LUA_VERSION_NUM == 501 ? !layout.frame_capacity_offset || has_frames(thread, frame)
                                  : !layout.end_offset || has_slots(thread);
}

/* ---- Learning the layout ---- */

/* The top is the word that a push moves. The stack starts just below it, and ends where the room
 * that was asked for does. */
static int learn_slots(lua_State *scratch) {
    char before[COROUTINE_SIZE];
    lua_State *thread = lua_newthread(scratch);
    if (!lua_checkstack(thread, SAMPLE_SLOTS)) {
        return 0;
    }
    memcpy(before, thread, sizeof before);
    lua_pushnil(thread);
    for (size_t offset = 0; offset < sizeof before; offset += sizeof(void *)) {
        if (word_at(thread, offset) != word_at(before, offset)) {
            layout.top_offset = offset;
            layout.slot_size = word_at(thread, offset) - word_at(before, offset);
        }
    }
    uintptr_t slot = (uintptr_t)layout.slot_size;
    uintptr_t start = (uintptr_t)word_at(before, layout.top_offset) - slot;
    size_t end_offset = 0;
    for (size_t offset = 0; slot > 0 && offset < sizeof before; offset += sizeof(void *)) {
        uintptr_t distance = (uintptr_t)word_at(thread, offset) - start;
        if (distance == 0 && !layout.stack_offset) {
            layout.stack_offset = offset;
        } else if (distance / slot >= SAMPLE_SLOTS &&
                   distance / slot < SAMPLE_SLOTS + LUA_MINSTACK && !end_offset) {
            end_offset = offset;
        }
    }
    layout.end_offset = layout.stack_offset ? end_offset : 0;
    return 0;
}

static struct {
    int depth;
    char first[MAIN_COROUTINE_SIZE];       /* The coroutine at depth 0. */
    bool has_strayed[MAIN_COROUTINE_SIZE]; /* By offset: the count there has not followed the depth.
                                            */
} descent;

/* It calls itself until Lua refuses. */
static int descend(lua_State *thread) {
    if (descent.depth == 0) {
        memcpy(descent.first, thread, MAIN_COROUTINE_SIZE);
    }
    for (size_t offset = 0; offset < MAIN_COROUTINE_SIZE; offset += sizeof(uint16_t)) {
        int count = count_at(thread, offset);
        descent.has_strayed[offset] |= count != count_at(descent.first, offset) + descent.depth;
        if (LUA_VERSION_NUM == 501 && descent.depth == SAMPLE_DEPTH && count == SAMPLE_FRAMES &&
            count_at(descent.first, offset) == FIRST_FRAMES && offset % sizeof(int) == 0 &&
            !layout.frame_capacity_offset) {
            layout.frame_capacity_offset = offset;
        }
    }
    descent.depth++;
    lua_pushcfunction(thread, descend);
    lua_call(thread, 0, 0);
    return 0;
}

/* From Lua 5.3 on, the count of frames rises too, but not where a frame is used again. */
static void learn_calls(lua_State *scratch) {
    for (int round = 0; round < 2; round++) {
        descent.depth = 0;
        if (compat_protect(scratch, descend, NULL) != LUA_ERRRUN) {
            return;
        }
    }
    for (size_t offset = 0; offset < MAIN_COROUTINE_SIZE; offset += sizeof(uint16_t)) {
        if (!descent.has_strayed[offset]) {
            layout.call_count_offset = offset;
            layout.call_limit = count_at(descent.first, offset) + descent.depth;
        }
    }
}

static void *allocate(void *context, void *block, size_t old_size, size_t new_size) {
    (void)context;
    (void)old_size;
    if (new_size == 0) {
        free(block);
        return NULL;
    }
    return block ? realloc(block, new_size) : calloc(1, new_size);
}

static void learn(void) {
    lua_State *scratch = compat_new_state(allocate, NULL);
    if (scratch) {
        learn_calls(scratch);
        compat_protect(scratch, learn_slots, NULL);
        lua_close(scratch);
    }
}

void puc_room_prepare(void) {
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, learn);
}

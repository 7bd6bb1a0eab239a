#include "engine/stock/layout/pacing.h"

enum {
    /* With less alive, a collection of Lua 5.5 leaves the next one due at once. */
    BALLAST_BYTES = 16 << 10,
};

static struct {
    bool is_learned;
    size_t global_offset;
    size_t threshold_index; /* Of a word in the global state. */
    size_t level_index;
    size_t stopped;
} layout;

static size_t *words_of(lua_State *thread) {
    return *(size_t **)((char *)thread + layout.global_offset);
}

/* A collection leaves the threshold above the heap's size, and a restart lowers it to that. */
static bool is_pacing(lua_State *scratch, Pacing pacing, size_t bytes) {
    if (*pacing.threshold <= bytes || pacing_bytes(pacing) != bytes) {
        return false;
    }
    lua_gc(scratch, LUA_GCRESTART, 0);
    bool has_followed = *pacing.threshold == bytes && pacing_bytes(pacing) == bytes;
    lua_gc(scratch, LUA_GCCOLLECT, 0);
    return has_followed;
}

static size_t count_bytes(lua_State *thread) {
    return ((size_t)lua_gc(thread, LUA_GCCOUNT, 0) << 10) + (size_t)lua_gc(thread, LUA_GCCOUNTB, 0);
}

/* Every Lua keeps the two side by side. */
static int search(lua_State *scratch) {
    size_t *words = words_of(scratch);
    size_t count = (size_t)((size_t *)lua_touserdata(scratch, 1) - words);
    lua_newuserdata(scratch, BALLAST_BYTES);
    lua_gc(scratch, LUA_GCCOLLECT, 0);
    size_t found = 0;
    for (size_t index = 1; index + 1 < count; index++) {
        for (size_t other = index - 1; other <= index + 1; other += 2) {
            if (is_pacing(scratch, (Pacing){&words[index], &words[other], 0},
                          count_bytes(scratch))) {
                layout.threshold_index = index;
                layout.level_index = other;
                found++;
            }
        }
    }
    lua_gc(scratch, LUA_GCSTOP, 0);
    layout.stopped = words[layout.threshold_index];
    layout.is_learned = found == 1;
    return 0;
}

void pacing_learn(lua_State *scratch, size_t global_offset, const void *end) {
    layout.global_offset = global_offset;
    compat_protect(scratch, search, (void *)end);
}

Pacing pacing_of(lua_State *thread) {
    if (!layout.is_learned) {
        return (Pacing){0};
    }
    size_t *words = words_of(thread);
    return (Pacing){&words[layout.threshold_index], &words[layout.level_index], layout.stopped};
}

/* The two words by which a stock Lua decides when its collector works next.
 *
 * lua_gc can stop the collector, but restarting it starts work at once, and Lua 5.1 does not tell
 * whether it was running. Moving these words only postpones it. For the OS thread that is running
 * the state.
 */
#ifndef MOONSTEP_ENGINE_STOCK_LAYOUT_PACING_H
#define MOONSTEP_ENGINE_STOCK_LAYOUT_PACING_H

#include "engine/compat/compat.h"

typedef struct Pacing {
    size_t *threshold; /* The size of the heap at which work is due. NULL if it is not known. */
    size_t *level;     /* Before Lua 5.2 that size now, and later its distance from the first. */
    size_t stopped;    /* Before Lua 5.2, the threshold of a collector that is stopped. */
} Pacing;

/* Once, on a scratch state. The word at `global_offset` in a coroutine points to its global state,
 * which ends by `end`. */
void pacing_learn(lua_State *scratch, size_t global_offset, const void *end);

Pacing pacing_of(lua_State *thread);

static inline size_t pacing_bytes(Pacing pacing) {
    if (LUA_VERSION_NUM == 501) {
        return *pacing.level;
    }
    return *pacing.threshold + (LUA_VERSION_NUM >= 505 ? -*pacing.level : *pacing.level);
}

static inline bool pacing_can_postpone(Pacing pacing) {
    return pacing.threshold && (LUA_VERSION_NUM != 501 || *pacing.threshold != pacing.stopped);
}

/* A negative count takes that back. */
static inline void pacing_postpone(Pacing pacing, ptrdiff_t bytes) {
    *pacing.threshold += (size_t)bytes;
    if (LUA_VERSION_NUM != 501) {
        *pacing.level += (size_t)(LUA_VERSION_NUM >= 505 ? bytes : -bytes);
    }
}

#endif

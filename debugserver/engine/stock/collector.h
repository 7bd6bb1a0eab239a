/* Keeps the debugger's allocations from driving the program's collector, which would run its
 * finalizers and clear its weak tables.
 *
 * The collector is postponed during an event, and afterwards by as much as the event has allocated.
 * The total is limited, so past it the debugger's garbage counts like any other. For the OS thread
 * that is running the state.
 */
#ifndef MOONSTEP_ENGINE_STOCK_COLLECTOR_H
#define MOONSTEP_ENGINE_STOCK_COLLECTOR_H

#include "engine/stock/layout/pacing.h"

/* Invariant: `excused` is at most `limit`. */
typedef struct CollectorHold {
    Pacing pacing;
    lua_Alloc standard_allocator; /* That of LuaJIT itself, if the state had it. */
    size_t limit;
    size_t excused; /* What the debugger has allocated, and the collector has not been told of. */
    size_t bytes;   /* The heap's size when it was last seen. */
    size_t
        threshold; /* As the hold has set it, or 0. Any other means that the collector has run. */
    bool has_measured; /* In this event. */
} CollectorHold;

CollectorHold collector_create_hold(Pacing pacing, lua_State *thread);

/* These surround an event. `thread` is any coroutine of the state. */
void collector_hold(CollectorHold *hold);
void collector_release(CollectorHold *hold, lua_State *thread);

/* During an event, before work that may allocate much. It holds the collector again if code has
 * run it. */
void collector_renew_hold(CollectorHold *hold, lua_State *thread);

/* During an event, nothing that is allocated between these counts against the limit, unless memory
 * is scarce. The first gives the heap's size for the second, or 0 if it has done nothing. */
size_t collector_suspend_hold(CollectorHold *hold);
void collector_excuse_growth(CollectorHold *hold, size_t bytes);

/* See engine_reclaim. */
void collector_reclaim_garbage(CollectorHold *hold, lua_State *thread, bool has_run_out);

#endif

/* When to collect garbage, and how much at a time.
 *
 * The incremental mode spreads each cycle of marking and sweeping over many steps. The generational
 * mode leaves survivors black, so that a minor collection marks and sweeps only what is newer.
 */
#ifndef MOONSTEP_MEMORY_COLLECTOR_H
#define MOONSTEP_MEMORY_COLLECTOR_H

#include "memory/heap.h"

/* The collector is held from the first of these to the second, while the state is made. */
void collector_initialize(Collector *collector);
void collector_start(Global *global);

/* These may run finalizers and move any stack. Slots of `thread` from its top on are dead. */
void collector_step(lua_State *thread);
void collector_run_fully(lua_State *thread);
void collector_set_generational(lua_State *thread, bool generational);

/* Works as if `bytes` had been allocated, or one step for 0. Says whether that ended a cycle. */
bool collector_step_by(lua_State *thread, size_t bytes);

/* For a new object with a finalizer, which may hold something scarcer than memory. */
void collector_hasten(Global *global);

/* The memory in use, which paces the collector. */
ALWAYS_INLINE size_t collector_bytes(const Global *global) {
    return heap_bytes(&global->heap) - global->collector.ghost_bytes;
}

/* The same without a debugger's share, as the program is told it. */
ALWAYS_INLINE size_t collector_program_bytes(const Global *global) {
    size_t bytes = collector_bytes(global);
    return bytes > global->collector.debugger_bytes ? bytes - global->collector.debugger_bytes : 0;
}

/* What is allocated between these two is charged to a debugger. That includes any growth of the
 * program's objects, so each sweep of the whole heap is followed by a recount. Up to a limit it
 * brings no collection nearer, since that would clear the program's weak tables. */
ALWAYS_INLINE void collector_begin_charge(Global *global) {
    enum {
        DEBUGGER_GARBAGE_LIMIT = 64 << 20
    };
    Collector *collector = &global->collector;
    if (collector->excused_bytes > collector->debugger_bytes) {
        collector->excused_bytes = collector->debugger_bytes;
    }
    ptrdiff_t room =
        DEBUGGER_GARBAGE_LIMIT - (ptrdiff_t)(collector->debugger_bytes - collector->excused_bytes);
    collector->charge_start = heap_bytes(&global->heap);
    collector->charge_room = room > 0 ? room : 0;
    heap_allow(&global->heap, collector->charge_room - global->heap.debt);
    collector->charge_allowance = global->heap.allowance;
}

ALWAYS_INLINE void collector_end_charge(Global *global) {
    Collector *collector = &global->collector;
    ptrdiff_t growth = (ptrdiff_t)(heap_bytes(&global->heap) - collector->charge_start);
    growth = growth > 0 ? growth : 0;
    collector->debugger_bytes += (size_t)growth;
    if (global->heap.allowance == collector->charge_allowance && growth < collector->charge_room) {
        heap_allow(&global->heap, growth - collector->charge_room - global->heap.debt);
    }
}

/* Within a charge, what is allocated between these two does not count against its limit. The first
 * gives the debt for the second. */
ptrdiff_t collector_suspend(Global *global);
void collector_excuse(Global *global, ptrdiff_t debt);

ALWAYS_INLINE bool collector_is_due(const Global *global) {
    return global->heap.debt > 0;
}

ALWAYS_INLINE void collector_check(lua_State *thread) {
    if (UNLIKELY(collector_is_due(thread->global))) {
        collector_step(thread);
    }
}

/* For an allocation of `size` bytes that has failed. Attempt 0 collects garbage, and attempt 1
 * gives up the history. Says whether to try the allocation again. It leaves every object white, so
 * that half-built ones need no barrier. */
bool collector_reclaim(lua_State *thread, size_t size, int attempt);

/* The barrier: a black object now refers to a white one. */
void collector_rescan(Global *global, Object *object);

#endif

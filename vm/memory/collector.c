#include "memory/collector.h"

#include "history/journal.h"
#include "memory/finalizer.h"
#include "memory/heap.h"
#include "memory/mark.h"
#include "memory/sweep.h"
#include "object/string.h"

enum {
    /* Every cycle marks the libraries, so a small heap grows this much between cycles, or doubles.
     */
    SMALLEST_ALLOWANCE = 64 * 1024,
    /* While the collector may not run, it checks again after this many bytes. */
    POSTPONEMENT = 16 * 1024,
    /* A finalizer counts as this many bytes of work. */
    FINALIZER_COST = 800,
    /* An object with a finalizer counts as this much larger. It outlives its collection, and would
     * otherwise lengthen each cycle by the garbage of the last. */
    FINALIZABLE_WEIGHT = 128,
    /* It also takes this much of a small heap's extra allowance. */
    FINALIZABLE_SHARE = 4 * 1024,
    /* So many of them may always grow old before a major collection looks for the dead ones. */
    FEW_FINALIZABLE = 16,
    LARGEST_STEP_SIZE_LOG = 40,
    /* Old garbage is found in the end, even if the heap never grows. */
    MOST_MINOR_COLLECTIONS = 64,
};

void collector_initialize(Collector *collector) {
    *collector = (Collector){
        .pending_end = &collector->pending,
        .holds = 1,
        .pause = 200,
        .step_multiplier = 100,
        .step_size_log = 13,
        .minor_multiplier = 20,
        .major_multiplier = 100,
    };
}

void collector_start(Global *global) {
    assert(global->collector.holds == 1);
    global->collector.holds--;
    global->collector.extra_allowance = SMALLEST_ALLOWANCE / 2;
    heap_allow(&global->heap, SMALLEST_ALLOWANCE / 2);
}

void collector_hasten(Global *global) {
    Collector *collector = &global->collector;
    size_t extra = collector->extra_allowance;
    size_t taken = extra < FINALIZABLE_SHARE ? extra : FINALIZABLE_SHARE;
    if (!global->probe.busy) {
        collector->extra_allowance -= taken;
        heap_allow(&global->heap, -global->heap.debt - (ptrdiff_t)taken - FINALIZABLE_WEIGHT);
    }
}

static const ptrdiff_t suspension = PTRDIFF_MAX / 4;

ptrdiff_t collector_suspend(Global *global) {
    ptrdiff_t debt = global->heap.debt;
    heap_allow(&global->heap, suspension);
    return debt;
}

void collector_excuse(Global *global, ptrdiff_t debt) {
    if (global->heap.debt > -suspension / 2) {
        return; /* An allocation has failed, and the collector has run after all. */
    }
    Collector *collector = &global->collector;
    ptrdiff_t growth = global->heap.debt + suspension;
    growth = growth > 0 ? growth : 0;
    heap_allow(&global->heap, -debt);
    collector->charge_room += growth;
    collector->charge_allowance += growth;
    collector->excused_bytes += (size_t)growth;
}

void collector_rescan(Global *global, Object *object) {
    assert(!object_is_white(object));
    if (global->collector.phase == PHASE_MARKING) {
        object_push_gray(&global->collector.gray_again, object);
    } else {
        object_whiten(global, object);
    }
}

static void whiten_visited(void *context, Object *object, size_t size) {
    (void)size;
    object_whiten(context, object);
}

/* Forgets all marks. */
static void abandon_cycle(Global *global) {
    Collector *collector = &global->collector;
    if (collector->phase == PHASE_SWEEPING) {
        sweep_some(global, SIZE_MAX);
    } else if (collector->phase == PHASE_MARKING) {
        heap_each_object(&global->heap, whiten_visited, global);
    }
    collector->phase = PHASE_IDLE;
}

static void begin_marking(Global *global) {
    Collector *collector = &global->collector;
    assert(collector->phase == PHASE_IDLE && !global->heap.unswept_separate);
    collector->gray = NULL;
    collector->gray_again = NULL;
    collector->old_finalizable = NULL;
    collector->phase = PHASE_MARKING;
    mark_roots(global);
}

static void begin_sweeping(lua_State *thread, bool whole_heap) {
    Global *global = thread->global;
    mark_finish(global, thread);
    /* The set is sized before the sweep, since the next cycle will likely fill it as much. */
    if (!global->collector.in_emergency) {
        string_shrink_set(global);
    }
    sweep_begin(global, whole_heap);
    global->collector.phase = PHASE_SWEEPING;
}

static size_t percent_of(size_t bytes, int percent) {
    return percent > 0 ? bytes / 100 * (size_t)percent : 0;
}

static void wait_for_next_cycle(Global *global) {
    Collector *collector = &global->collector;
    if (collector->sweeping_whole_heap) {
        sweep_recount_debugger_bytes(global);
    }
    int percent = collector->generational ? collector->minor_multiplier : collector->pause - 100;
    size_t growth = percent_of(collector->live_bytes, percent);
    collector->extra_allowance = 0;
    if (percent > 0 && growth < SMALLEST_ALLOWANCE) {
        size_t least =
            collector->live_bytes < SMALLEST_ALLOWANCE ? collector->live_bytes : SMALLEST_ALLOWANCE;
        collector->extra_allowance = least > growth ? least - growth : 0;
        growth += collector->extra_allowance;
    }
    /* An incremental cycle sweeps every ghost. */
    growth += collector->generational ? 0 : collector->ghost_bytes / 4;
    size_t threshold = collector->live_bytes + growth;
    size_t bytes = collector_bytes(global);
    heap_allow(&global->heap, threshold > bytes ? (ptrdiff_t)(threshold - bytes) : 0);
    pages_trim(&global->heap, 2 * growth);
}

/* A debugger's own allocations must not make the program's finalizers run. */
static void run_finalizers(lua_State *thread, size_t limit) {
    if (!thread->global->probe.busy && thread->status == LUA_OK) {
        finalizer_run_pending(thread, limit);
    }
}

static void collect_at_once(lua_State *thread, bool whole_heap) {
    Global *global = thread->global;
    Collector *collector = &global->collector;
    assert(collector->holds == 0);
    assert(whole_heap || (collector->generational && collector->phase == PHASE_MARKING));
    if (whole_heap) {
        abandon_cycle(global);
        begin_marking(global);
    }
    begin_sweeping(thread, whole_heap);
    sweep_some(global, SIZE_MAX);
    if (whole_heap) {
        collector->bytes_after_major = collector->live_bytes;
        collector->major_finalizable_count = collector->finalizable_count;
        collector->minor_count = 0;
    }
    bool keeps_marks = collector->generational && !collector->in_emergency;
    collector->phase = keeps_marks ? PHASE_MARKING : PHASE_IDLE;
    wait_for_next_cycle(global);
}

/* What is in use during one minor collection is old, and only a major one would finalize it. */
static bool has_many_old_finalizable(const Collector *collector) {
    size_t young_count = collector->finalizable_count - collector->old_finalizable_count;
    return collector->old_finalizable_count >
           2 * collector->major_finalizable_count + young_count / 4 + FEW_FINALIZABLE;
}

/* No cycle ends in this mode, so a step says that one has only if the heap is growing for good: a
 * major collection has failed to free half of the growth that called for it. */
static bool step_generationally(lua_State *thread) {
    Collector *collector = &thread->global->collector;
    const Journal *journal = &thread->global->journal;
    size_t base = collector->bytes_after_major;
    size_t growth = percent_of(base, collector->major_multiplier) + SMALLEST_ALLOWANCE;
    /* A major collection sweeps every ghost, so it waits until it can free a good share. */
    bool frees_ghosts = journal->recording ? journal->expired_bytes > journal->byte_limit / 8
                                           : collector->ghost_bytes > 0;
    bool is_overdue = ++collector->minor_count >
                      MOST_MINOR_COLLECTIONS + (int)(collector->ghost_bytes / SMALLEST_ALLOWANCE);
    bool is_major = collector->phase != PHASE_MARKING || is_overdue || frees_ghosts ||
                    has_many_old_finalizable(collector) ||
                    collector_bytes(thread->global) > base + growth;
    collect_at_once(thread, is_major);
    bool is_growing = is_major && base > 0 && collector->live_bytes > base + growth / 2;
    run_finalizers(thread, SIZE_MAX);
    return is_growing;
}

/* Does some of the current phase, and says whether the cycle is over. */
static bool advance(lua_State *thread, size_t budget) {
    Global *global = thread->global;
    Collector *collector = &global->collector;
    switch (collector->phase) {
    case PHASE_IDLE:
        begin_marking(global);
        __attribute__((fallthrough));
    case PHASE_MARKING:
        if (!mark_some(global, budget)) {
            return false;
        }
        begin_sweeping(thread, true);
        __attribute__((fallthrough));
    case PHASE_SWEEPING:
        if (!sweep_some(global, budget)) {
            return false;
        }
        collector->phase = PHASE_FINALIZING;
        __attribute__((fallthrough));
    default:
        run_finalizers(thread, budget / FINALIZER_COST + 1);
        if (collector->pending && !global->probe.busy) {
            return false;
        }
        collector->phase = PHASE_IDLE;
        return true;
    }
}

static bool step_incrementally(lua_State *thread) {
    Global *global = thread->global;
    Collector *collector = &global->collector;
    assert(!collector->generational && collector->holds == 0);
    unsigned size_log = (unsigned)collector->step_size_log;
    size_t step_size =
        1ULL << (size_log < LARGEST_STEP_SIZE_LOG ? size_log : LARGEST_STEP_SIZE_LOG);
    size_t owed = step_size + (global->heap.debt > 0 ? (size_t)global->heap.debt : 0);
    size_t multiplier = collector->step_multiplier > 1 ? (size_t)collector->step_multiplier : 1;
    size_t budget;
    if (__builtin_mul_overflow(owed, multiplier, &budget)) {
        budget = SIZE_MAX;
    }
    if (advance(thread, budget)) {
        wait_for_next_cycle(global);
        return true;
    }
    heap_allow(&global->heap, (ptrdiff_t)step_size);
    return false;
}

static bool step(lua_State *thread) {
    return thread->global->collector.generational ? step_generationally(thread)
                                                  : step_incrementally(thread);
}

void collector_step(lua_State *thread) {
    Collector *collector = &thread->global->collector;
    if (collector->stopped || collector->finalizing || collector->closing || collector->holds) {
        heap_allow(&thread->global->heap, POSTPONEMENT);
    } else {
        step(thread);
    }
}

bool collector_step_by(lua_State *thread, size_t bytes) {
    Heap *heap = &thread->global->heap;
    heap_allow(heap, bytes == 0 ? 0 : -heap->debt - (ptrdiff_t)bytes);
    return heap->debt >= 0 && step(thread);
}

void collector_run_fully(lua_State *thread) {
    collect_at_once(thread, true);
    string_shrink_set(thread->global);
    pages_trim(&thread->global->heap, 0);
    run_finalizers(thread, SIZE_MAX);
}

bool collector_reclaim(lua_State *thread, size_t size, int attempt) {
    Global *global = thread->global;
    Collector *collector = &global->collector;
    assert(!collector->in_emergency && !collector->finishing_marks);
    bool recording = global->journal.recording;
    if (collector->holds || attempt > (recording ? 1 : 0)) {
        return false;
    }
    if (attempt == 1) {
        journal_forget(global, size);
        global->journal.recording = false; /* So that this collection keeps no ghosts. */
    }
    collector->in_emergency = true;
    collect_at_once(thread, true);
    collector->in_emergency = false;
    global->journal.recording = recording;
    pages_trim(&global->heap, 0);
    if (collector->pending && !collector->generational) {
        collector->phase = PHASE_FINALIZING;
    }
    return true;
}

void collector_set_generational(lua_State *thread, bool generational) {
    Global *global = thread->global;
    if (generational == global->collector.generational) {
        return;
    }
    abandon_cycle(global);
    global->collector.generational = generational;
    if (generational) {
        collector_run_fully(thread);
    }
}

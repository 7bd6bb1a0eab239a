/* What the collector remembers between its steps. */
#ifndef MOONSTEP_MEMORY_COLLECTOR_STATE_H
#define MOONSTEP_MEMORY_COLLECTOR_STATE_H

#include "object/value.h"

/* While marking, no black object refers to a white one. The generational mode stays in that phase
 * between its collections: black is what it calls old. */
typedef enum CollectorPhase {
    PHASE_IDLE,
    PHASE_MARKING,
    PHASE_SWEEPING,
    PHASE_FINALIZING,
} CollectorPhase;

typedef struct Finalizable {
    Object *object;
    struct Finalizable *next;
} Finalizable;

/* Invariants:
 * - When marking has finished, no gray list has work, and nothing reached refers to a white object.
 * - Pages are unswept only in PHASE_SWEEPING. Marking never begins until they have been swept.
 * - An object has MARK_FINALIZABLE exactly while it is in `finalizable` or `pending`. */
typedef struct Collector {
    CollectorPhase phase;
    bool generational;
    bool stopped;    /* By the program. */
    bool finalizing; /* A finalizer is running. */
    bool closing;    /* lua_close has begun. */
    bool in_emergency;
    bool finishing_marks;
    int holds; /* While positive, not even a failed allocation collects. */

    Object *gray;
    Object *gray_again; /* To be scanned when marking finishes: what changed, and what may. */
    Object *weak_tables;
    lua_State *threads_with_upvalues;

    Finalizable *finalizable;     /* Newest first. */
    Finalizable *old_finalizable; /* The first of those that have survived a collection. */
    Finalizable *pending;         /* Unreachable, in the order of their finalizers. */
    Finalizable **pending_end;
    size_t finalizable_count;
    size_t old_finalizable_count;   /* What the last collection left of those, */
    size_t major_finalizable_count; /* and the last one of the whole heap. */

    int sweep_class;
    bool sweeping_whole_heap;
    int minor_count;          /* Since the last major collection. */
    size_t live_bytes;        /* What the last sweep left, not counting what is newer. */
    size_t ghost_bytes;       /* Counted by the heap, and not live. */
    size_t bytes_after_major; /* What the last sweep of the whole heap left. */
    size_t extra_allowance;   /* What is left of this cycle's, beyond what the settings give. */
    size_t debugger_bytes;    /* In use by a debugger's own objects. */
    size_t excused_bytes;     /* Those of them that do not count against its limit. */
    size_t charge_start;      /* During an event: the heap's size before it, less what is swept. */
    ptrdiff_t charge_room;    /* By how much that event has postponed collection, */
    ptrdiff_t charge_allowance; /* and the heap's allowance then, until the collector runs. */

    /* The settings of lua_gc. */
    int pause;
    int step_multiplier;
    int step_size_log;
    int minor_multiplier;
    int major_multiplier;
} Collector;

#endif

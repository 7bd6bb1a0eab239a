/* Frees the objects that marking left white, a page at a time. */
#ifndef MOONSTEP_MEMORY_SWEEP_H
#define MOONSTEP_MEMORY_SWEEP_H

#include "object/state.h"

/* Queues the whole heap for sweeping, or only what was allocated since the last sweep. */
void sweep_begin(Global *global, bool whole_heap);

/* Sweeps about `budget` bytes, and says whether nothing is left. */
bool sweep_some(Global *global, size_t budget);

/* Sweeps one queued page of a size class. An empty page is given back unless it is `needed`. */
void sweep_next_page(Global *global, ObjectClass *objects, bool needed);

/* After a sweep of the whole heap, makes `debugger_bytes` exact again. */
void sweep_recount_debugger_bytes(Global *global);

/* Frees every object, and every page. */
void sweep_everything(Global *global);

/* Whether the sweep in progress will free it. */
ALWAYS_INLINE bool object_is_dead(const Global *global, const Object *object) {
    return object->marks & MARK_WHITE & ~global->new_marks;
}

ALWAYS_INLINE void object_whiten(const Global *global, Object *object) {
    object->marks = (object->marks & ~MARK_COLOR) | (global->new_marks & MARK_WHITE);
}

#endif

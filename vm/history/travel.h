/* What the kinds of travel share, and protected calls in the past. Travel itself is probe_travel,
 * in moonstep_rewind.h. */
#ifndef MOONSTEP_HISTORY_TRAVEL_H
#define MOONSTEP_HISTORY_TRAVEL_H

#include "execute/protect.h"
#include "execute/stack.h"
#include "moonstep_rewind.h"

/* Whether a line of this thread ends the travel. */
ALWAYS_INLINE bool travel_is_asked(ProbeTravel *travel, const lua_State *thread) {
    if (travel->coroutine && travel->depth >= 0 &&
        (travel->depth == 0 || travel->coroutine->frame == travel->coroutine->frames)) {
        *travel = (ProbeTravel){travel->forward, NULL, 0};
    }
    return travel->depth >= 0 && (!travel->coroutine || (thread == travel->coroutine &&
                                                         thread_depth(thread) <= travel->depth));
}

/* For history/export.c. The first says whether there is a past, and the second needs a moment. */
bool travel_begin(Global *global);
void travel_step_back(Global *global);

/* probe_travel for a state that was rebuilt from a snapshot. */
unsigned travel_saved(lua_State *thread, ProbeTravel *travel);

/* protect_and_unwind for a thread in the past, whose frames beyond the current one are in use. */
int travel_protect(lua_State *thread, ProtectedWork *work, void *context, Value *level,
                   int handler_slot);

#endif

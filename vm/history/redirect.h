/* Restarting a frame, and jumping within one. A request waits for the tracer's next visit. */
#ifndef MOONSTEP_HISTORY_REDIRECT_H
#define MOONSTEP_HISTORY_REDIRECT_H

#include "object/state.h"

ALWAYS_INLINE bool redirect_is_pending(const lua_State *thread) {
    return thread->global->probe.redirected == thread && !thread->global->probe.busy;
}

/* Carries out the request, and gives the next operation. NULL if the frame has ended meanwhile. */
Operation *redirect_apply(lua_State *thread);

#endif

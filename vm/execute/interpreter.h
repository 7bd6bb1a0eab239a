/* The interpreter's loop. */
#ifndef MOONSTEP_EXECUTE_INTERPRETER_H
#define MOONSTEP_EXECUTE_INTERPRETER_H

#include "object/state.h"

void interpreter_loop(lua_State *thread, Operation *pc);

/* Runs the current frame from `pc`, until a frame with FRAME_ENTRY returns or the thread yields.
 * NULL means that this has already happened. */
ALWAYS_INLINE void interpreter_run(lua_State *thread, Operation *pc) {
    if (pc) {
        interpreter_loop(thread, pc);
    }
}

#endif

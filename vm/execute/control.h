/* pcall, xpcall and coroutine.yield, done inside the interpreter's loop.
 *
 * They get the C frames that the library's functions would have, so the stack looks the same, but
 * no C call, setjmp or longjmp.
 */
#ifndef MOONSTEP_EXECUTE_CONTROL_H
#define MOONSTEP_EXECUTE_CONTROL_H

#include "object/state.h"

/* Says whether it made the call. If so, `*next` is as general_execute would give. */
bool control_try(lua_State *thread, Value *function, FrameKind kind, Operation **next);

/* Finishes the current pcall frame when its callee has returned. */
Operation *control_complete(lua_State *thread);

#endif

/* Names for the functions on a stack, shared by tracebacks and argument errors.
 * Only the OS thread that is running the state may call this.
 */
#ifndef MOONSTEP_AUXILIARY_TRACEBACK_H
#define MOONSTEP_AUXILIARY_TRACEBACK_H

#include <stdbool.h>

#include "lua.h"

/* If a loaded module holds the function that runs in `thread`'s `frame`, pushes its name on
 * `state`, as "string.rep" or "print". */
bool traceback_push_public_name(lua_State *state, lua_State *thread, lua_Debug *frame);

#endif

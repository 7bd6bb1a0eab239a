/* Changes a C closure in place. For the OS thread that is running the state. */
#ifndef MOONSTEP_ENGINE_STOCK_LAYOUT_CLOSURE_H
#define MOONSTEP_ENGINE_STOCK_LAYOUT_CLOSURE_H

#include "engine/compat/compat.h"

/* Gives the C function at `index` other code. False if it is no closure. */
bool closure_set_code(lua_State *thread, int index, lua_CFunction code);

/* On LuaJIT, takes from the C function on top of the stack the number by which the compiler knows a
 * built-in one. It can raise. */
void closure_forget_builtin(lua_State *thread);

#endif

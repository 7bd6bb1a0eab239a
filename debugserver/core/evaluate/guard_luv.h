/* luv ends the process when a callback fails. This spares it if the callback was typed, or runs
 * inside an evaluation. For the OS thread that is running the state.
 */
#ifndef MOONSTEP_CORE_EVALUATE_GUARD_LUV_H
#define MOONSTEP_CORE_EVALUATE_GUARD_LUV_H

#include "engine/compat/compat.h"

/* It does nothing until luv is loaded and something has been typed. It can raise. */
void guard_luv_install(lua_State *thread);

#endif

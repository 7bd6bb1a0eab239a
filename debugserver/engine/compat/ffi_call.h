/* Whether a call on LuaJIT would follow a bad pointer, or write outside an object. It runs none of
 * the program's code.
 *
 * Only the OS thread that is running the state may call this. It can raise.
 */
#ifndef MOONSTEP_ENGINE_COMPAT_FFI_CALL_H
#define MOONSTEP_ENGINE_COMPAT_FFI_CALL_H

#include "engine/compat/compat.h"

/* At the event of a call to C: why it must not be made, or NULL.
 * What a function of the host's does with the pointers that it is given cannot be known. */
const char *ffi_call_refuse(lua_State *thread, lua_Debug *event);

#endif

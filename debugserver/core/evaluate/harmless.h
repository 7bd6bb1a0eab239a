/* What code under read_only.h may do with the standard library.
 *
 * Any metamethod or callback that a library function reaches is a call of its own. Only the OS
 * thread that is running the state may call these. They can raise.
 */
#ifndef MOONSTEP_CORE_EVALUATE_HARMLESS_H
#define MOONSTEP_CORE_EVALUATE_HARMLESS_H

#include "engine/compat/compat.h"
#include "engine/engine.h"

/* Call it before the code runs. */
void harmless_prepare(lua_State *thread);

/* At a call event: whether the library function on top of the stack, with its arguments, changes
 * nothing that is older than the run. It may leave values on the stack. */
bool harmless_is_call(Engine *engine, lua_State *thread, lua_Debug *event);

/* Whether a store to a field of the value at `index` changes nothing that is older than the run. */
bool harmless_is_writable(Engine *engine, lua_State *thread, int index);

#endif

/* How close a coroutine of PUC Lua is to the limits of its stack and of its nested calls. */
#ifndef MOONSTEP_ENGINE_STOCK_LAYOUT_PUC_ROOM_H
#define MOONSTEP_ENGINE_STOCK_LAYOUT_PUC_ROOM_H

#include "engine/compat/compat.h"

#define NO_ROOM_REASON "Lua's stack is about to overflow, and has no room for a stop"

/* For any thread, any number of times. A limit whose layout cannot be learned counts as far away.
 */
void puc_room_prepare(void);

/* Whether a hook can run and test a condition, and overflow nothing. It only reads. It is for the
 * OS thread that is running the state, and `frame` is level 0. */
bool puc_has_room(const lua_State *thread, const lua_Debug *frame);

#endif

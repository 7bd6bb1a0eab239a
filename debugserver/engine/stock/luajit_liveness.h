/* Which slots of a LuaJIT function must hold their true values, since the code may read them. */
#ifndef MOONSTEP_ENGINE_STOCK_LUAJIT_LIVENESS_H
#define MOONSTEP_ENGINE_STOCK_LUAJIT_LIVENESS_H

#include "engine/compat/compat.h"

/* For the function on top of the stack: whether the slot is live at every instruction of the line,
 * or a closure captures it. In doubt it says no. Needs three free slots, and does not raise. */
bool liveness_is_live(lua_State *thread, int line, unsigned slot);

/* False only for a parameter that the function on top of the stack surely never assigns. */
bool liveness_may_be_assigned(lua_State *thread, unsigned slot);

#endif

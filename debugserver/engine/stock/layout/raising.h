/* Hears of each runtime error as a stock Lua raises it, before any message handler runs.
 *
 * Every such error passes through one function of Lua's, which calls the handler and then unwinds.
 * It is not exported. So errors of each kind are raised on a scratch state, the handler looks at
 * the C stack, and the calls that led to that function are redirected. Until an error is raised,
 * nothing costs anything.
 */
#ifndef MOONSTEP_ENGINE_STOCK_LAYOUT_RAISING_H
#define MOONSTEP_ENGINE_STOCK_LAYOUT_RAISING_H

#include "engine/compat/compat.h"

/* Runs for every state of the process, with the error on top of the stack, and must leave it so. */
typedef void (*RaiseListener)(lua_State *thread);

/* For one thread, once. Gives false, and leaves Lua as it was, unless the scratch state has shown
 * that each error comes to the listener exactly once. */
bool raising_intercept(lua_State *scratch, RaiseListener listener);

/* For the listener: whether the error has come just as Lua was calling another's message handler.
 */
bool raising_is_nested(void);

#endif

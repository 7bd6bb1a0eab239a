/* What evaluated code must not call in nginx. For the OS thread that is running the state.
 *
 * nginx's functions that wait, such as ngx.sleep, schedule the coroutine's return and then yield.
 * The yield fails under the debugger, and nginx would later resume a coroutine that is not waiting.
 */
#ifndef MOONSTEP_ENGINE_STOCK_NGINX_H
#define MOONSTEP_ENGINE_STOCK_NGINX_H

#include "engine/compat/compat.h"

/* At a call event: why the function must not run, or NULL. It fills the fields "S" of the
 * event, and can raise. */
const char *nginx_refuse_call(lua_State *thread, lua_Debug *event);

#endif

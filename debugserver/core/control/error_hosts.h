/* C functions that raise or catch errors in a way of their own.
 *
 * Only the OS thread that is running the state may call these.
 */
#ifndef MOONSTEP_CORE_CONTROL_ERROR_HOSTS_H
#define MOONSTEP_CORE_CONTROL_ERROR_HOSTS_H

#include "core/common/debuggee.h"

/* Whether level 0 raises only to leave the Lua code, as HAProxy's core.done and txn:done do. There
 * may be no error on the stack. */
bool error_hosts_is_leaving(lua_State *thread);

/* Whether `frame` runs that function of a loaded module. It uses the stack of `thread`. */
bool error_hosts_is_running(lua_State *thread, Frame frame, const char *module, const char *name);

/* Whether `frame` is luv's loop, which exits after an error in a callback. */
bool error_hosts_is_fatal_loop(Frame frame);

#endif

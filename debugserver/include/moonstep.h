/* Moonstep for C hosts. libmoonstep is the whole Lua 5.4 C API, and these three functions.
 *
 * A host needs none of them: MOONSTEP_LISTEN=[HOST:]PORT in its environment starts the server with
 * its first state, and so can require("moonstep").listen from Lua.
 *
 * Call them from the OS thread that is running the state. None raises an error, and each needs
 * LUA_MINSTACK free slots.
 */
#ifndef MOONSTEP_H
#define MOONSTEP_H

#ifdef __cplusplus
extern "C" {
#endif

#include "lua.h"

/* Brings the state under the debugger, and starts the process's server unless it is running. States
 * that are created from then on join by themselves.
 *
 * `address` is "[HOST:]PORT". Port 0, or NULL, picks a free port on loopback. If `wait` is not 0,
 * it returns once a client has sent configurationDone.
 *
 * Gives the port. On failure it prints the reason on standard error, and gives -1. */
LUA_API int moonstep_listen(lua_State *state, const char *address, int wait);

/* A descriptor that is readable while the debugger has work for this state, or -1. It belongs to
 * the state: do not read or close it. */
LUA_API int moonstep_fd(lua_State *state);

/* Does that work, so that the state can be inspected while it runs no Lua. It returns at once,
 * unless the client has paused the state: then it returns when the client resumes it. */
LUA_API void moonstep_poll(lua_State *state);

#ifdef __cplusplus
}
#endif

#endif

/* PUC Lua 5.1 cannot make a new closure share an old one's upvalue. A variable that is never
 * assigned is copied. Any other is compiled as a global, and the closure gets a proxy as its
 * environment, which leads that name to its cell and the rest to the true globals.
 *
 * Only the OS thread that is running the state may call these.
 */
#ifndef MOONSTEP_CORE_RELOAD_PROXY_H
#define MOONSTEP_CORE_RELOAD_PROXY_H

#include "engine/compat/compat.h"

/* Replaces a table of cells by name, and the globals on top of it, with a proxy. */
void proxy_create(lua_State *thread);

/* Replaces an environment with the true globals. */
void proxy_unwrap(lua_State *thread);

/* Replaces an environment with the cell that it has for a name, or with nil. */
void proxy_find_cell(lua_State *thread, const char *name);

#endif

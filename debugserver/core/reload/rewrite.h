/* Rewrites the references that a stock Lua's API shows: in tables, upvalues, user values and
 * frames. Only the OS thread that is running the state may call these.
 *
 * `objects` is the index of a list of what to rewrite, and `successors` that of a table which maps
 * old functions to new ones.
 */
#ifndef MOONSTEP_CORE_RELOAD_REWRITE_H
#define MOONSTEP_CORE_RELOAD_REWRITE_H

#include "engine/compat/compat.h"

/* Whether one of the tables that are the keys of `loops` would have its keys changed. */
bool rewrite_disturbs_loop(lua_State *thread, int loops, int successors);

/* Adds each successor as a key beside its old function, and logs that for undo.h. */
void rewrite_add_keys(lua_State *thread, int objects, int successors, int log);

/* Replaces the values and removes the old keys. It allocates nothing, so it cannot fail midway. */
void rewrite_all(lua_State *thread, int objects, int successors);

#endif

/* Finds the objects of a state, which a stock Lua does not list, by following every reference that
 * its API shows. For the OS thread that is running the state.
 */
#ifndef MOONSTEP_ENGINE_HEAP_H
#define MOONSTEP_ENGINE_HEAP_H

#include "engine/compat/compat.h"

/* Pushes an array of the reachable objects of one type, or of all for LUA_TNONE. It runs no
 * metamethod, and can raise. */
void heap_push_all(lua_State *thread, int type);

/* The same for all types, with the value on top of the stack, which it pops, as one more root. */
void heap_push_all_with_root(lua_State *thread);

/* Pops one more root, and pushes an array of: the Lua functions whose chunk name is a key of the
 * table at `names`, the C functions that are keys themselves, the objects that refer to one of
 * those, and all coroutines. It can raise. */
void heap_push_holders(lua_State *thread, int names);

/* Keeps every walk out of the table on top of the stack. */
void heap_hide(lua_State *thread);
bool heap_is_hidden(lua_State *thread, int index);

#endif

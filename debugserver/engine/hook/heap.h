/* Finds the objects of a state, which a stock Lua does not list, by following every reference that
 * its API shows. For the OS thread that is running the state.
 */
#ifndef MOONSTEP_ENGINE_HOOK_HEAP_H
#define MOONSTEP_ENGINE_HOOK_HEAP_H

#include "compat/compat.h"

/* Pushes an array of the reachable objects of one type. It runs no metamethod, and can raise. */
void heap_push_all(lua_State *thread, int type);

#endif

/* Gives the engine's wrappers to a module that began with `local print = print`. For the OS thread
 * that is running the state. */
#ifndef MOONSTEP_CORE_STATE_SPREAD_H
#define MOONSTEP_CORE_STATE_SPREAD_H

#include "engine/compat/compat.h"

/* A new key would disturb a loop over its table. A function that is such a key therefore loses its
 * wrapper everywhere, and this gives false. It does not raise. */
bool spread_wrappers(lua_State *spare_thread);

#endif

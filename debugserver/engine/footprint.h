/* How much memory a state's objects take, and what else a snapshot needs that Lua's API hides.
 *
 * Each engine implements these: see native/footprint.c and stock/layout/footprint.c. They are for
 * the OS thread that is running the state, or a forked copy of it, and allocate only in the state.
 */
#ifndef MOONSTEP_ENGINE_FOOTPRINT_H
#define MOONSTEP_ENGINE_FOOTPRINT_H

#include "engine/compat/compat.h"

typedef struct Footprint {
    bool is_exact; /* The layout of tables is known, so their sizes are no estimates. */
    size_t upvalue_size;
    const struct ObjectSizes *sizes; /* The rest is the engine's own. */
    const void *empty_nodes;
} Footprint;

/* It can raise. */
Footprint footprint_learn(lua_State *thread);

/* The bytes of the value at a positive index, without the other objects that it refers to. Those of
 * a cdata are without its contents. It needs four free slots. */
size_t footprint_of(const Footprint *footprint, lua_State *thread, int index);

/* The rest take the Lua function at a positive index. This gives 0 where the engine cannot tell. */
size_t footprint_of_code(lua_State *thread, int index);

/* lua_upvalueid, also on Lua 5.1. NULL if it cannot be had. */
const void *footprint_upvalue_id(const Footprint *footprint, lua_State *thread, int index,
                                 int number);

#endif

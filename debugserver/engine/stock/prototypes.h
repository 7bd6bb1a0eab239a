/* Knows the prototype of every Lua function in a state that has traps. See puc_state.h. */
#ifndef MOONSTEP_ENGINE_STOCK_PROTOTYPES_H
#define MOONSTEP_ENGINE_STOCK_PROTOTYPES_H

#include "engine/stock/puc_state.h"

/* Finds those that exist, and tells the tracker of each coroutine on the way. */
void prototypes_open(Engine *engine);
void prototypes_close(Engine *engine);

/* That of the Lua function at `index`, or NULL if memory was short. */
PucPrototype *prototypes_of_function(lua_State *thread, int index);

/* Whether it may be read: see objects_view_body. */
bool prototypes_is_whole(const PucPrototype *prototype);

/* Leaves the chunk of this outer function for puc_survey_missed. */
void prototypes_mark_missed(PucPrototype *outer);

/* One call of a state's allocator. */
typedef struct Allocation {
    const void *data;
    const void *block;
    size_t old_size;
    size_t new_size;
    uintptr_t frame; /* How deep the C stack is. */
} Allocation;

/* For each call that has a prototype's size, and for every call of the same OS thread after the
 * second has given true. */
void prototypes_before_allocation(const Allocation *allocation);
bool prototypes_after_allocation(const Allocation *allocation, const void *result);

#endif

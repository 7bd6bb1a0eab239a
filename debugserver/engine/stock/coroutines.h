/* Compares a frame with the followed one, in a time that does not grow with the stack under both.
 * For the OS thread that is running the state. */
#ifndef MOONSTEP_ENGINE_STOCK_COROUTINES_H
#define MOONSTEP_ENGINE_STOCK_COROUTINES_H

#include "engine/stock/state.h"

/* For `followed_record`. It may be NULL. */
const void *coroutines_record_at(lua_State *thread, int depth);

/* Whether this level of the followed coroutine is at most as deep as the followed frame. */
bool coroutines_is_within_step(const Engine *engine, int level);

#endif

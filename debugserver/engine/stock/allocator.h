/* Stands between a state and its allocator, to see coroutines and code come and go, and to give the
 * tracker a moment on the state's own OS thread.
 *
 * A host may read its `ud` back with lua_getallocf, or give the pair to another state. So a `ud` is
 * passed through unless it is NULL, and nothing here belongs to one state or is ever freed.
 */
#ifndef MOONSTEP_ENGINE_STOCK_ALLOCATOR_H
#define MOONSTEP_ENGINE_STOCK_ALLOCATOR_H

#include "engine/compat/compat.h"

/* Gives the state's new `ud`, or NULL if the process has too many allocators. It can raise, but
 * then has changed nothing. */
void *allocator_watch(lua_State *thread);

/* Gives the state its own allocator back, unless another has been put in front since. */
void allocator_unwatch(lua_State *thread);

/* Whether the state is watched, and has the allocator of luaL_newstate. */
bool allocator_is_standard(lua_State *thread);

/* From now on, prototypes.c hears of blocks of this size. Any thread may call it. */
void allocator_follow_prototypes(size_t size);

/* Has every OS thread call tracker_notice_allocation at its next allocation, as each does anyway
 * when it turns to another state. Any thread may call it. */
void allocator_ask_notice(void);

#endif

/* Knows every coroutine of every state, and wakes them when a state is interrupted.
 *
 * One lock guards it. It is a spin lock, which a signal handler can try.
 */
#ifndef MOONSTEP_ENGINE_STOCK_TRACKER_H
#define MOONSTEP_ENGINE_STOCK_TRACKER_H

#include "engine/stock/state.h"

void tracker_lock(void);
void tracker_unlock(void);

/* ---- For the OS thread that is running the state, without the lock ---- */

/* `allocator_data` is the state's `ud`. */
void tracker_add_engine(Engine *engine, lua_State *thread, void *allocator_data);
void tracker_remove_engine(Engine *engine);

/* A coroutine of any state has come or is going. Both ignore what they need not know. */
void tracker_add_coroutine(lua_State *thread);
void tracker_remove_coroutine(const lua_State *thread);

/* The engine of any coroutine of the process, or NULL. It leaves the stack alone. */
Engine *tracker_engine_of(lua_State *thread);

/* The engine of the state on PUC Lua that has this `ud`, if this is its newest object. */
Engine *tracker_find_owner(const void *allocator_data, const void *object);

/* The calling OS thread is allocating for the state with this `ud`. */
void tracker_notice_allocation(const void *allocator_data);

/* The calling OS thread is running the state. It waits until any that ran it before has let go. */
void tracker_claim(Engine *engine);

/* The state is at a safe point, which meets any interrupt. */
void tracker_acknowledge(Engine *engine);

void tracker_wake_all(Engine *engine);

/* ---- For any OS thread, and for signal handlers ---- */

/* Takes the lock, and gives the record that holds the hook of any coroutine of the process. NULL,
 * without the lock, if there is none or if the caller seems to hold the lock already. */
Coroutine *tracker_try_lock_coroutine(lua_State *thread);

/* ---- Under the lock ---- */

/* The record that holds a coroutine's hook, or NULL. LuaJIT has one hook for all. */
Coroutine *tracker_find(Engine *engine, const lua_State *thread);

#endif

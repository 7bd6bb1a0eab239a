/* How a stock Lua runs code for the debugger: see engine_call in engine.h.
 *
 * Lua runs no hook inside another. So the coroutine's hook is borrowed for the call, and given back
 * with its count as it was (tripwire.h).
 */
#ifndef MOONSTEP_ENGINE_STOCK_CALL_H
#define MOONSTEP_ENGINE_STOCK_CALL_H

#include "engine/stock/state.h"

/* Whether it is the hook of such a call. A coroutine that the code makes inherits it. */
bool call_owns_hook(lua_Hook hook);

static inline const char *call_interruption(const Engine *engine) {
    return engine->base.callbacks->interruption(engine->base.context);
}

/* After debug.sethook: if such a call is running, takes the coroutine's hook back. */
void call_keep_hook(Engine *engine, lua_State *thread);

/* For LuaJIT's signal handler: if the code must end and is in a finalizer, lets the hook fire. */
void call_reach_finalizer(Engine *engine);

/* Wraps `vim.wait`, so that such a call can be ended inside it. It can raise. */
void call_install_wrappers(lua_State *thread);

/* From a hook: raises `reason`, there and in any message handler. In a callback of the program's it
 * returns, and the hook will ask again. */
void call_interrupt(Engine *engine, lua_State *thread, const char *reason);

#endif

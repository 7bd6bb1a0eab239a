/* The hook functions: they turn Lua's events into the debugger's, and keep each coroutine's mask as
 * narrow as it can be. They share the one hook slot with the program.
 */
#ifndef MOONSTEP_ENGINE_STOCK_HOOKS_H
#define MOONSTEP_ENGINE_STOCK_HOOKS_H

#include "engine/stock/state.h"

/* Both are for the OS thread that is running the state, under the tracker's lock, and are safe in a
 * signal handler there. The first gives the coroutine a hook for every event, and the second gives
 * it back the program's own, or none. */
void hooks_wake(Coroutine *coroutine);
void hooks_withdraw(Coroutine *coroutine);

/* Makes the coroutine wake itself at its next call or return, or on LuaJIT at its next line. Gives
 * false if it has another's hook, and will wake only at that one's next event. For any OS thread,
 * under the lock. */
bool hooks_lay_tripwire(Coroutine *coroutine);

/* For the program's own change of a hook, under the lock: hooks_wake, if a hook is needed. */
void hooks_take_back(Coroutine *coroutine);

/* What the coroutine would have in place of its `current` hook without us. Under the lock. */
ProgramHook hooks_as_program_sees(const Coroutine *coroutine, ProgramHook current);

/* Whether the debugger has set it, for any purpose. For any OS thread. */
bool hooks_are_ours(lua_Hook hook);

/* Whether the coroutine has a hook of the program's or the host's, with or without ours. */
bool hooks_has_another(lua_State *thread);

/* Whether it is one of the hooks that hooks_wake sets. */
bool hooks_are_reporting(lua_Hook hook);

/* hooks_wake, without the lock. */
void hooks_wake_thread(Engine *engine, lua_State *thread);

/* Replaces debug.sethook and debug.gethook with wrappers that leave our hook in place and hide it.
 * It can raise. */
void hooks_install_wrappers(lua_State *thread);

/* Whether the code that runs for the debugger must end. It may have resumed a coroutine of the
 * program, which has its own hook. On LuaJIT, one hook watches them all. */
bool hooks_must_cancel(const Engine *engine);

/* On PUC Lua: whether the host has replaced our settled hook for a while since its last event. */
bool hooks_was_put_back(const Engine *engine, lua_State *thread);

#endif

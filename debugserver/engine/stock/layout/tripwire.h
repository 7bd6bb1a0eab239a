/* Gives a coroutine a hook from any OS thread, while another may be running it.
 *
 * lua_sethook cannot do that. PUC Lua's walks the call frames, and LuaJIT's rewrites flags that the
 * running thread rewrites too. So this records which words lua_sethook changes in a scratch state,
 * and changes the same ones by compare-and-swap. It follows no frame, and never undoes a store of
 * the running thread's. That thread may undo one of ours, which only loses the hook.
 */
#ifndef MOONSTEP_ENGINE_STOCK_LAYOUT_TRIPWIRE_H
#define MOONSTEP_ENGINE_STOCK_LAYOUT_TRIPWIRE_H

#include <stdatomic.h>

#include "engine/compat/compat.h"

/* For the OS thread that is running the state. Gives whether the rest may be used, which it may not
 * when memory is short. It does not raise. */
bool tripwire_prepare(lua_State *thread);

/* Whether it is a 64-bit LuaJIT that was built without GC64. */
bool tripwire_has_short_references(void);

/* A coroutine's hook, with how far its count has run and whether it is running now. */
typedef struct SavedHook {
    lua_Hook function;
    int mask;
    int count;
    int countdown;
    unsigned char running_bit;
} SavedHook;

/* Gives the coroutine `hook` for calls, and lets that fire even inside another hook. It takes the
 * same time on a stack of any depth, as lua_sethook does not. */
void tripwire_borrow_hook(lua_State *thread, lua_Hook hook, SavedHook *saved);
void tripwire_return_hook(lua_State *thread, const SavedHook *saved);

/* On PUC Lua: gives the coroutine `hook` for lines alone, until the second puts back what it had. A
 * signal handler that finds `hook` there must leave the coroutine alone. */
void tripwire_force_line_hook(lua_State *thread, lua_Hook hook, SavedHook *saved);
void tripwire_restore_hook(lua_State *thread, const SavedHook *saved);

/* Whoever saves a hook and later puts it back also starts its count again, from 0 or in full. So a
 * hook is "sealed" by a large count of which only 1 is left, and any such lua_sethook breaks that.
 * So does a count event. Lines use up what is left, so it must be sealed again now and then. */
void tripwire_seal(lua_State *thread);

/* Neither holds for a hook that has been inherited. */
bool tripwire_is_sealed(lua_State *thread);
bool tripwire_is_seal_broken(lua_State *thread);

/* False inside a hook or a finalizer. */
bool tripwire_can_run_hooks(lua_State *thread);

/* From a hook that is about to raise: lets hooks fire in the error's message handler. */
void tripwire_allow_hooks(lua_State *thread);

/* Until that is called, no hook fires, as if one were running. */
void tripwire_forbid_hooks(lua_State *thread);

/* Where a coroutine's hook is kept, which on LuaJIT is the same for its whole state. */
typedef struct HookWords {
    _Atomic lua_Hook *hook;
    atomic_uchar *mask;
    int *counts[2];            /* The count, and what is left of it. */
    unsigned char running_bit; /* On LuaJIT it is beside the mask, and set while a hook runs. */
} HookWords;

HookWords tripwire_words(lua_State *thread);

/* ---- For any OS thread and for signal handlers, while the coroutine is alive ---- */

lua_Hook tripwire_hook(lua_State *thread);
int tripwire_mask(lua_State *thread);

/* Puts `hook` in the place of `expected`. False if that is no longer there. */
bool tripwire_replace_hook(lua_State *thread, lua_Hook expected, lua_Hook hook);

/* If the mask is still `expected`, adds the events that come first when the coroutine goes on. On
 * PUC Lua those are calls and returns. The hook must then call lua_sethook with a mask that has
 * them, since LuaJIT takes away only what it knows that it has added. */
void tripwire_add_events(lua_State *thread, int expected);

#endif

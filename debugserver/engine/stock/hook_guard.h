/* Keeps our hook in place where breakpoints depend on it. Others can replace it in these ways:
 *
 * - By debug.sethook, for which there is a wrapper (hooks.c). A reference from before that leads
 *   to it too (wrappers.h).
 * - By lua_sethook from another program or library, whose import is redirected here.
 * - By lua_sethook in any other way. That is noticed only afterwards, so the user is told.
 */
#ifndef MOONSTEP_ENGINE_STOCK_HOOK_GUARD_H
#define MOONSTEP_ENGINE_STOCK_HOOK_GUARD_H

#include "engine/stock/state.h"

/* ---- For the OS thread that is running the state ---- */

/* Redirects the imports of what is loaded now, unless the engine has traps. */
void hook_guard_redirect(const Engine *engine);

/* In our hook, which the host has replaced for a while and then put back. */
void hook_guard_notice_gap(Engine *engine, const lua_State *thread);

/* Sets `has_lost_hook` if hook_guard_has_lost holds for any coroutine. */
void hook_guard_review(Engine *engine, bool is_closing);

/* ---- Under the tracker's lock ---- */

/* Whether checks have found the coroutine without a hook that breakpoints depend on. If it is
 * ending, there is no time for more, so it is also looked at now. */
bool hook_guard_has_lost(const Coroutine *coroutine, bool is_ending);

#endif

#include "engine/stock/hook_guard.h"

#include "engine/stock/hooks.h"
#include "engine/stock/tracker.h"
#include "platform/imports.h"

enum {
    /* A coroutine is without the hook for a moment while Lua 5.1 makes it, and inside a wrapper. */
    CHECKS_FOR_A_LOSS = 2,
};

/* ---- The C API's view ---- */

/* Lua 5.1 and 5.2 give a result, which later callers ignore. */
static int wrapped_sethook(lua_State *thread, lua_Hook hook, int mask, int count) {
    lua_sethook(thread, hook, mask, count);
    Coroutine *coroutine = tracker_try_lock_coroutine(thread);
    if (coroutine) {
        if (!coroutine->engine->is_muted && !coroutine->engine->has_traps) {
            hooks_take_back(coroutine);
        }
        tracker_unlock();
    }
    return 1;
}

/* A host that saves a hook and restores it must get its own, since ours stands for the latest. */
static ProgramHook get_hook(lua_State *thread) {
    Coroutine *coroutine = tracker_try_lock_coroutine(thread);
    ProgramHook hook = {lua_gethook(thread), lua_gethookmask(thread)};
    if (coroutine) {
        hook = hooks_as_program_sees(coroutine, hook);
        tracker_unlock();
    }
    return hook;
}

static lua_Hook wrapped_gethook(lua_State *thread) {
    return get_hook(thread).function;
}

static int wrapped_gethookmask(lua_State *thread) {
    return get_hook(thread).mask;
}

#define REDIRECT(name, wrapper) \
    imports_replace_bound(#name, (AnyFunction)(name), (AnyFunction)(wrapper))

void hook_guard_redirect(const Engine *engine) {
    if (!engine->has_traps) {
        REDIRECT(lua_gethook, wrapped_gethook);
        REDIRECT(lua_gethookmask, wrapped_gethookmask);
        REDIRECT(lua_sethook, wrapped_sethook);
    }
}

/* ---- Noticing a loss ---- */

static bool relies_on_hook(const Engine *engine, const lua_State *thread) {
    return engine->relies_on_hooks && !engine->is_muted &&
           (engine->luajit || thread != engine->base.spare_thread);
}

static bool is_missing(const Coroutine *coroutine) {
    return relies_on_hook(coroutine->engine, coroutine->thread) &&
           !hooks_are_ours(lua_gethook(coroutine->thread));
}

bool hook_guard_has_lost(const Coroutine *coroutine, bool is_ending) {
    const Engine *engine = coroutine->engine;
    return coroutine->failed_checks == CHECKS_FOR_A_LOSS ||
           (is_ending &&
            (is_missing(coroutine) || (relies_on_hook(engine, coroutine->thread) &&
                                       hooks_was_put_back(engine, coroutine->thread))));
}

void hook_guard_notice_gap(Engine *engine, const lua_State *thread) {
    if (relies_on_hook(engine, thread)) {
        engine->has_lost_hook = true;
        engine_interrupt(engine);
    }
}

bool engine_needs_hook_checks(const Engine *engine) {
    return engine_watches_calls(engine);
}

/* The interrupt takes the hook back. A wrapper that was only slow clears the count before that. */
bool engine_check_hooks(Engine *engine) {
    tracker_lock();
    bool is_found = engine->has_lost_hook;
    for (Coroutine *coroutine = engine->coroutines; coroutine; coroutine = coroutine->next) {
        if (coroutine->failed_checks < CHECKS_FOR_A_LOSS) {
            coroutine->failed_checks = is_missing(coroutine) ? coroutine->failed_checks + 1 : 0;
            is_found |= coroutine->failed_checks == CHECKS_FOR_A_LOSS;
        }
    }
    tracker_unlock();
    if (is_found) {
        engine_interrupt(engine);
    }
    return engine->is_muted || engine->relies_on_hooks;
}

void hook_guard_review(Engine *engine, bool is_closing) {
    if (!engine->relies_on_hooks) {
        return;
    }
    tracker_lock();
    for (Coroutine *coroutine = engine->coroutines; coroutine; coroutine = coroutine->next) {
        if (hook_guard_has_lost(coroutine, is_closing)) {
            engine->has_lost_hook = true;
            coroutine->failed_checks = 0;
        }
    }
    tracker_unlock();
}

/* What replaced it may have been loaded since the imports were redirected. */
bool engine_take_hook_loss(Engine *engine) {
    if (!atomic_exchange(&engine->has_lost_hook, false)) {
        return false;
    }
    hook_guard_redirect(engine);
    engine->change = CHANGE_EVERYWHERE;
    return true;
}

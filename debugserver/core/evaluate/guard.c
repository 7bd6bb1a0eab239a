#include "core/evaluate/guard.h"

#include <uv.h>

#include "engine/callbacks.h"

enum {
    FINALIZER_MILLISECONDS = 1000,
    /* One loop can make thousands of them. */
    EXPIRED_LIMIT = 3,
    LOOP_SECONDS = 5,
    NANOSECONDS_PER_SECOND = 1000 * 1000 * 1000,
};

/* Their addresses are keys in the registry: of the evaluator, and of a list that holds the call
 * which is waiting, and then its results. */
static const char evaluator_key, call_key;

Evaluator *guard_evaluator(lua_State *thread) {
    compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &evaluator_key);
    Evaluator *evaluator = lua_touserdata(thread, -1);
    lua_pop(thread, 1);
    return evaluator;
}

void guard_close(lua_State *thread) {
    if (guard_evaluator(thread)) {
        lua_pushboolean(thread, false);
        compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &evaluator_key);
    }
}

void guard_push(Evaluator *evaluator, lua_State *thread) {
    evaluator->expired_finalizers = 0;
    lua_pushlightuserdata(thread, evaluator);
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &evaluator_key);
    lua_pushcfunction(thread, guard_check);
}

static const char *describe_error(lua_State *thread) {
    return lua_type(thread, -1) == LUA_TSTRING ? lua_tostring(thread, -1)
                                               : luaL_typename(thread, -1);
}

/* ---- Finalizers ---- */

/* Moves the whole stack into a new list, with its length at 0. */
static void store_values(lua_State *thread) {
    int count = lua_gettop(thread);
    luaL_checkstack(thread, LUA_MINSTACK, NULL);
    lua_createtable(thread, count, 1);
    lua_insert(thread, 1);
    lua_pushinteger(thread, count);
    lua_rawseti(thread, 1, 0);
    for (; count > 0; count--) {
        lua_rawseti(thread, 1, count);
    }
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &call_key);
}

/* Makes that list the whole stack, which is left empty if there is none. */
static int take_values(lua_State *thread) {
    lua_settop(thread, 0);
    int count = 0;
    if (compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &call_key) == LUA_TTABLE) {
        lua_pushboolean(thread, false);
        compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &call_key);
        lua_rawgeti(thread, 1, 0);
        count = (int)lua_tointeger(thread, -1);
        lua_pop(thread, 1);
    }
    luaL_checkstack(thread, count + LUA_MINSTACK, NULL);
    for (int index = 1; index <= count; index++) {
        lua_rawgeti(thread, 1, index);
    }
    lua_remove(thread, 1);
    return count;
}

static int run_protected(lua_State *spare) {
    Evaluator *evaluator = lua_touserdata(spare, 1);
    int argument_count = take_values(spare) - 1;
    if (budget_call_unattended(&evaluator->budget, argument_count, FINALIZER_MILLISECONDS) ==
        LUA_OK) {
        store_values(spare);
        return 0;
    }
    evaluator->expired_finalizers += budget_has_expired(&evaluator->budget);
    debuggee_notify(evaluator->debuggee, (Location){0},
                    "A function that was typed here failed in a finalizer: %s",
                    describe_error(spare));
    return 0;
}

void guard_run_finalizer(Evaluator *evaluator) {
    lua_State *spare = evaluator->debuggee->spare_thread;
    evaluator->has_waiting_finalizer = false;
    if (compat_protect(spare, run_protected, evaluator) != LUA_OK) {
        lua_pop(spare, 1);
    }
}

/* Its upvalue is the typed function. */
static int run_in_finalizer(lua_State *thread) {
    Evaluator *evaluator = guard_evaluator(thread);
    if (!evaluator || evaluator->expired_finalizers >= EXPIRED_LIMIT ||
        budget_is_running(&evaluator->budget)) {
        return 0;
    }
    lua_pushvalue(thread, lua_upvalueindex(1));
    lua_insert(thread, 1);
    store_values(thread);
    evaluator->has_waiting_finalizer = true;
    engine_inject(evaluator->debuggee->engine, thread, EVENT_FINALIZER);
    /* The collector has run during another event. */
    if (evaluator->has_waiting_finalizer) {
        guard_run_finalizer(evaluator);
    }
    return take_values(thread);
}

/* ---- Callbacks of luv's ---- */

/* Its upvalue is the typed function. */
static int run_for_luv(lua_State *thread) {
    lua_pushvalue(thread, lua_upvalueindex(1));
    lua_insert(thread, 1);
    if (lua_pcall(thread, lua_gettop(thread) - 1, LUA_MULTRET, 0) == LUA_OK) {
        return lua_gettop(thread);
    }
    const Evaluator *evaluator = guard_evaluator(thread);
    CallbackWatch *watch = evaluator ? engine_callback_watch(evaluator->debuggee->engine) : NULL;
    if (watch) {
        watch->deadline = 0; /* The caller must have the time to return. */
    }
    if (evaluator && evaluator->is_attached) {
        debuggee_notify(evaluator->debuggee, (Location){0},
                        "A function that was typed here failed in a callback: %s",
                        describe_error(thread));
    } else {
        (void)fprintf(stderr, "moonstep: a typed function failed in a callback: %s\n",
                      describe_error(thread));
    }
    return 0;
}

/* ---- Loops ---- */

/* In a coroutine any call may have yielded, so only a loop without calls is sure to have held the
 * program. A client can end a loop itself, so the time with one does not count. */
static int check_loop(lua_State *thread) {
    const Evaluator *evaluator = guard_evaluator(thread);
    bool may_yield = lua_toboolean(thread, 2) && !lua_pushthread(thread);
    if (may_yield || (evaluator && evaluator->is_attached)) {
        return 0;
    }
    lua_Number now = (lua_Number)uv_hrtime() / NANOSECONDS_PER_SECOND;
    lua_Number since = lua_isnumber(thread, 1) ? lua_tonumber(thread, 1) : now;
    if (now - since > LOOP_SECONDS) {
        return luaL_error(thread,
                          "a typed loop was ended, since it ran for %d seconds with no client",
                          (int)LOOP_SECONDS);
    }
    lua_pushnumber(thread, since);
    return 1;
}

int guard_check(lua_State *thread) {
    if (lua_gettop(thread) > 0) {
        return check_loop(thread);
    }
    const Evaluator *evaluator = guard_evaluator(thread);
    lua_CFunction runner = run_in_finalizer;
    if (evaluator && !engine_is_out_of_reach(evaluator->debuggee->engine, thread)) {
        runner = callbacks_is_fatal_caller(thread, 2) ? run_for_luv : NULL;
    }
    lua_Debug caller;
    if (!runner || !lua_getstack(thread, 1, &caller)) {
        return 0;
    }
    lua_getinfo(thread, "f", &caller);
    lua_pushcclosure(thread, runner, 1);
    return 1;
}

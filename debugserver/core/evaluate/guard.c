#include "core/evaluate/guard.h"

#include <uv.h>

#include "core/evaluate/guard_luv.h"
#include "core/evaluate/guard_text.h"
#include "engine/callbacks.h"

enum {
    FINALIZER_MILLISECONDS = 1000,
    /* One loop can make thousands of them. */
    EXPIRED_LIMIT = 3,
    LOOP_MILLISECONDS = 5000,
    /* A loop is not asked sooner whether it has yielded, which takes longer than a round. */
    YIELD_CHECK_MILLISECONDS = 100,
    NANOSECONDS_PER_MILLISECOND = 1000 * 1000,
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

void guard_prepare(Evaluator *evaluator, lua_State *thread) {
    lua_pushlightuserdata(thread, evaluator);
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &evaluator_key);
    guard_luv_install(thread);
}

void guard_push(Evaluator *evaluator, lua_State *thread) {
    evaluator->expired_finalizers = 0;
    guard_prepare(evaluator, thread);
    lua_pushcfunction(thread, guard_check);
}

const char *guard_describe_error(lua_State *thread) {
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
                    "A function that was typed here failed in a hook or a finalizer: %s",
                    guard_describe_error(spare));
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

/* ---- Loops ---- */

static lua_Number milliseconds_now(void) {
    return (lua_Number)uv_hrtime() / NANOSECONDS_PER_MILLISECOND;
}

void guard_notice_host_wait(Evaluator *evaluator) {
    evaluator->host_wait_time = milliseconds_now();
}

/* A time since which the coroutine is sure not to have yielded, or `otherwise`. The frame of
 * coroutine.resume lasts just as long, and ignores what else it holds, so the time is kept there.
 */
static lua_Number find_resume_time(const Evaluator *evaluator, lua_State *thread,
                                   lua_Number otherwise) {
    Engine *engine = evaluator->debuggee->engine;
    lua_State *resumer = engine_has(engine, FEATURE_ERRORS) ? engine_resumer(engine, thread) : NULL;
    if (!resumer || engine_resumption(resumer) == CATCHER_NONE || !lua_checkstack(resumer, 1) ||
        callbacks_resumed_by(resumer) != thread) {
        return otherwise;
    }
    if (lua_gettop(resumer) == 0 || lua_type(resumer, -1) != LUA_TNUMBER) {
        lua_pushnumber(resumer, milliseconds_now());
    }
    return lua_tonumber(resumer, -1);
}

/* A client can end a loop itself, so the time with one does not count. Under a host that resumes
 * coroutines unseen, any call may have yielded. */
static int check_loop(lua_State *thread) {
    const Evaluator *evaluator = guard_evaluator(thread);
    if (evaluator && evaluator->is_attached) {
        return 0;
    }
    lua_Number now = milliseconds_now();
    lua_Number since = lua_isnumber(thread, 1) ? lua_tonumber(thread, 1) : now;
    lua_Number resumed = lua_toboolean(thread, 2) ? now : since;
    if (now - since > YIELD_CHECK_MILLISECONDS && !lua_pushthread(thread)) {
        if (evaluator && evaluator->host_wait_time > 0) {
            /* The time since that wait may have been another coroutine's. */
            resumed = evaluator->host_wait_time > since ? now : since;
        } else if (evaluator) {
            resumed = find_resume_time(evaluator, thread, resumed);
        }
        since = resumed > since ? resumed : since;
    }
    if (now - since > LOOP_MILLISECONDS) {
        return luaL_error(thread,
                          "a typed loop was ended, since it ran for %d seconds with no client",
                          LOOP_MILLISECONDS / 1000);
    }
    lua_pushnumber(thread, since);
    return 1;
}

int guard_check(lua_State *thread) {
    if (lua_isboolean(thread, 1)) {
        lua_settop(thread, 2);
        guard_text_wrap_loader(thread);
        return 1;
    }
    if (lua_gettop(thread) > 0) {
        return check_loop(thread);
    }
    const Evaluator *evaluator = guard_evaluator(thread);
    lua_Debug caller;
    if ((evaluator && !engine_is_out_of_reach(evaluator->debuggee->engine, thread)) ||
        !lua_getstack(thread, 1, &caller)) {
        return 0;
    }
    lua_getinfo(thread, "f", &caller);
    lua_pushcclosure(thread, run_in_finalizer, 1);
    return 1;
}

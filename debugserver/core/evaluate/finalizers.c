#include "core/evaluate/finalizers.h"

#include <string.h>

#include "core/evaluate/evaluate.h"
#include "syntax/tokens.h"

enum {
    FINALIZER_MILLISECONDS = 1000,
    /* One loop can make thousands of them. */
    EXPIRED_LIMIT = 3,
};

#define GUARD "_moonstep_guard"
#define RUNNER "_moonstep_runner"

/* Their addresses are keys in the registry: of the evaluator, and of a list that holds the call
 * which is waiting, and then its results. */
static const char evaluator_key, call_key;

static Evaluator *evaluator_of(lua_State *thread) {
    compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &evaluator_key);
    Evaluator *evaluator = lua_touserdata(thread, -1);
    lua_pop(thread, 1);
    return evaluator;
}

void finalizers_close(lua_State *thread) {
    if (evaluator_of(thread)) {
        lua_pushboolean(thread, false);
        compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &evaluator_key);
    }
}

/* ---- Running ---- */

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
                    lua_type(spare, -1) == LUA_TSTRING ? lua_tostring(spare, -1)
                                                       : luaL_typename(spare, -1));
    return 0;
}

void finalizers_run_waiting(Evaluator *evaluator) {
    lua_State *spare = evaluator->debuggee->spare_thread;
    evaluator->has_waiting_finalizer = false;
    if (compat_protect(spare, run_protected, evaluator) != LUA_OK) {
        lua_pop(spare, 1);
    }
}

/* Its upvalue is the typed function. */
static int run(lua_State *thread) {
    Evaluator *evaluator = evaluator_of(thread);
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
        finalizers_run_waiting(evaluator);
    }
    return take_values(thread);
}

int finalizers_guard(lua_State *thread) {
    const Evaluator *evaluator = evaluator_of(thread);
    lua_Debug caller;
    if ((evaluator && !engine_is_out_of_reach(evaluator->debuggee->engine, thread)) ||
        !lua_getstack(thread, 1, &caller)) {
        return 0;
    }
    lua_getinfo(thread, "f", &caller);
    lua_pushcclosure(thread, run, 1);
    return 1;
}

/* ---- Rewriting the text ---- */

/* Moves from `function` to the end of its parameters, and adds all text up to there and the guard.
 * A function whose globals are replaced later does not find the guard, and runs as it was typed. */
static void add_guard(luaL_Buffer *code, Tokens *tokens, const char **copied) {
    bool is_method = false;
    while (tokens_next(tokens) && !tokens_at(tokens, "(")) {
        is_method |= tokens_at(tokens, ":");
    }
    Tokens parameter = *tokens;
    while (tokens_next(tokens) && !tokens_at(tokens, ")")) {
    }
    const char *end = tokens->start + tokens->length;
    luaL_addlstring(code, *copied, (size_t)(end - *copied));
    *copied = end;
    luaL_addstring(code, " do local " RUNNER " = " GUARD " and " GUARD "() if " RUNNER
                         " then return " RUNNER "(");
    const char *separator = is_method ? "," : "";
    luaL_addstring(code, is_method ? "self" : "");
    for (bool is_last = false;
         !is_last && tokens_next(&parameter) && !tokens_at(&parameter, ")");) {
        is_last = tokens_at(&parameter, "..."); /* In Lua 5.5 a name may follow it. */
        if (!tokens_at(&parameter, ",")) {
            luaL_addstring(code, separator);
            luaL_addlstring(code, parameter.start, parameter.length);
            separator = ",";
        }
    }
    luaL_addstring(code, ") end end ");
}

/* A text with an _ENV of its own may have no globals at all. */
const char *finalizers_guard_text(Evaluator *evaluator, const char *text, int globals) {
    if (!tokens_contain(text, "function") || tokens_contain(text, "_ENV")) {
        return NULL;
    }
    lua_State *thread = evaluator->debuggee->spare_thread;
    evaluator->expired_finalizers = 0;
    lua_pushlightuserdata(thread, evaluator);
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &evaluator_key);
    lua_pushliteral(thread, GUARD);
    lua_pushcfunction(thread, finalizers_guard);
    lua_rawset(thread, globals);

    luaL_Buffer code;
    luaL_buffinit(thread, &code);
    const char *copied = text;
    for (Tokens tokens = tokens_open(text, strlen(text)); tokens_next(&tokens);) {
        if (tokens.kind == TOKEN_KEYWORD && tokens_at(&tokens, "function")) {
            add_guard(&code, &tokens, &copied);
        }
    }
    luaL_addstring(&code, copied);
    luaL_pushresult(&code);
    return lua_tostring(thread, -1);
}

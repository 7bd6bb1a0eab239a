/* The coroutine library: section 6.2 of the manual. */
#include "library/builtins.h"
#include "library/support.h"
#include "lualib.h"

typedef enum Condition {
    RUNNING,
    NORMAL,
    SUSPENDED,
    DEAD,
} Condition;

static const char *const condition_names[] = {"running", "normal", "suspended", "dead"};

static bool is_error(int status) {
    return status != LUA_OK && status != LUA_YIELD;
}

static Condition condition_of(lua_State *state, lua_State *coroutine) {
    if (coroutine == state) {
        return RUNNING;
    }
    int status = lua_status(coroutine);
    if (status != LUA_OK) {
        return status == LUA_YIELD ? SUSPENDED : DEAD;
    }
    lua_Debug frame;
    if (lua_getstack(coroutine, 0, &frame)) {
        return NORMAL;
    }
    /* Until it starts, a coroutine's stack holds its body. */
    return lua_gettop(coroutine) > 0 ? SUSPENDED : DEAD;
}

static lua_State *check_coroutine(lua_State *state) {
    luaL_checktype(state, 1, LUA_TTHREAD);
    return lua_tothread(state, 1);
}

/* Hands the top `count` values to the coroutine and runs it. They are replaced by the values that
 * come back, or by one error. One more slot is free afterwards. */
static inline bool transfer_control(lua_State *state, lua_State *coroutine, int count) {
    if (luai_unlikely(!lua_checkstack(coroutine, count))) {
        lua_pop(state, count);
        lua_pushliteral(state, "too many arguments to resume");
        return false;
    }
    lua_xmove(state, coroutine, count);
    if (luai_unlikely(is_error(lua_resume(coroutine, state, count, &count)))) {
        lua_xmove(coroutine, state, 1);
        return false;
    }
    if (luai_unlikely(!lua_checkstack(state, count + 1))) {
        lua_pop(coroutine, count);
        lua_pushliteral(state, "too many results to resume");
        return false;
    }
    lua_xmove(coroutine, state, count);
    return true;
}

int builtin_coroutine_resume(lua_State *state) {
    lua_State *coroutine = check_coroutine(state);
    lua_pushboolean(state, transfer_control(state, coroutine, lua_gettop(state) - 1));
    lua_replace(state, 1);
    return lua_gettop(state);
}

int builtin_coroutine_wrapped(lua_State *state) {
    lua_State *coroutine = lua_tothread(state, lua_upvalueindex(1));
    if (luai_likely(transfer_control(state, coroutine, lua_gettop(state)))) {
        return lua_gettop(state);
    }
    int status = lua_status(coroutine);
    if (is_error(status)) {
        /* Nobody else can close it. Its pending variables may replace the error. */
        status = lua_closethread(coroutine, state);
        lua_xmove(coroutine, state, 1);
    }
    if (status != LUA_ERRMEM && lua_type(state, -1) == LUA_TSTRING) {
        luaL_where(state, 1);
        lua_insert(state, -2);
        lua_concat(state, 2);
    }
    return lua_error(state);
}

int builtin_coroutine_yield(lua_State *state) {
    return lua_yield(state, lua_gettop(state));
}

static int coroutine_create(lua_State *state) {
    luaL_checktype(state, 1, LUA_TFUNCTION);
    lua_State *coroutine = lua_newthread(state);
    lua_pushvalue(state, 1);
    lua_xmove(state, coroutine, 1);
    return 1;
}

static int coroutine_wrap(lua_State *state) {
    coroutine_create(state);
    lua_pushcclosure(state, builtin_coroutine_wrapped, 1);
    return 1;
}

static int coroutine_status(lua_State *state) {
    return return_string(state, condition_names[condition_of(state, check_coroutine(state))]);
}

static int coroutine_isyieldable(lua_State *state) {
    return return_boolean(state,
                          lua_isyieldable(lua_isnone(state, 1) ? state : check_coroutine(state)));
}

static int coroutine_running(lua_State *state) {
    bool is_main = lua_pushthread(state);
    lua_pushboolean(state, is_main);
    return 2;
}

static int coroutine_close(lua_State *state) {
    lua_State *coroutine = check_coroutine(state);
    Condition condition = condition_of(state, coroutine);
    if (condition == RUNNING || condition == NORMAL) {
        return luaL_error(state, "cannot close a %s coroutine", condition_names[condition]);
    }
    if (lua_closethread(coroutine, state) == LUA_OK) {
        return return_boolean(state, true);
    }
    lua_pushboolean(state, false);
    lua_xmove(coroutine, state, 1);
    return 2;
}

static const luaL_Reg coroutine_functions[] = {
    {"close", coroutine_close},
    {"create", coroutine_create},
    {"isyieldable", coroutine_isyieldable},
    {"resume", builtin_coroutine_resume},
    {"running", coroutine_running},
    {"status", coroutine_status},
    {"wrap", coroutine_wrap},
    {"yield", builtin_coroutine_yield},
    {NULL, NULL},
};

int luaopen_coroutine(lua_State *state) {
    luaL_newlib(state, coroutine_functions);
    return 1;
}

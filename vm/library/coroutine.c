/* The coroutine library: section 6.2 of the manual.
 *
 * Running a coroutine and closing it both end in an outcome, which waits on that coroutine's stack.
 * `resume` and `close` hand it to their caller behind a boolean. A wrapper unpacks it, or raises
 * it.
 */
#include "execute/coroutine.h"

#include "execute/stack.h"
#include "library/builtins.h"
#include "library/support.h"
#include "lualib.h"

typedef struct RunOutcome {
    int status;
    int count;           /* Of results. A failure has one value instead, its error. */
    const char *refusal; /* Unless NULL, this is the error, and no value waits. */
} RunOutcome;

static lua_State *coroutine_argument(lua_State *state) {
    lua_State *coroutine = lua_tothread(state, 1);
    luaL_argexpected(state, coroutine, 1, "thread");
    return coroutine;
}

/* Passes the top `count` values to the coroutine. */
ALWAYS_INLINE RunOutcome run(lua_State *state, lua_State *coroutine, int count) {
    RunOutcome outcome = {LUA_ERRRUN, 0, "too many arguments to resume"};
    if (LIKELY(lua_checkstack(coroutine, count))) {
        lua_xmove(state, coroutine, count);
        outcome.status = lua_resume(coroutine, state, count, &outcome.count);
        outcome.refusal = NULL;
    }
    return outcome;
}

/* Replaces the caller's values above `base` with the outcome's, and says if they are results. */
ALWAYS_INLINE bool receive(lua_State *state, int base, lua_State *coroutine, RunOutcome outcome) {
    bool succeeded = outcome.status <= LUA_YIELD;
    if (succeeded && UNLIKELY(!lua_checkstack(state, outcome.count + 1))) {
        lua_pop(coroutine, outcome.count);
        outcome.refusal = "too many results to resume";
    }
    if (UNLIKELY(outcome.refusal)) {
        lua_settop(state, base);
        lua_pushstring(state, outcome.refusal);
        return false;
    }
    lua_xmove(coroutine, state, succeeded ? outcome.count : 1);
    return succeeded;
}

/* The boolean takes the place of the first argument. A debugger may have left a value above it. */
ALWAYS_INLINE int return_outcome(lua_State *state, lua_State *coroutine, RunOutcome outcome) {
    if (LIKELY(coroutine != state)) {
        state->top = state->frame->base + 1;
    }
    lua_pushboolean(state, receive(state, 1, coroutine, outcome));
    lua_replace(state, 1);
    return lua_gettop(state);
}

int builtin_coroutine_resume(lua_State *state) {
    lua_State *coroutine = coroutine_argument(state);
    return return_outcome(state, coroutine, run(state, coroutine, lua_gettop(state) - 1));
}

/* A message says where the wrapper was called, unless there may be no memory to say it. */
static int raise_in_caller(lua_State *state, int status) {
    if (status != LUA_ERRMEM && lua_type(state, 1) == LUA_TSTRING) {
        luaL_where(state, 1);
        lua_pushvalue(state, 1);
        lua_concat(state, 2);
    }
    return lua_error(state);
}

int builtin_coroutine_wrapped(lua_State *state) {
    lua_State *coroutine = lua_tothread(state, lua_upvalueindex(1));
    RunOutcome outcome = run(state, coroutine, lua_gettop(state));
    /* The program has no handle with which to close a wrapped coroutine that has failed. */
    if (UNLIKELY(lua_status(coroutine) > LUA_YIELD)) {
        lua_pop(coroutine, outcome.refusal ? 0 : 1); /* Closing brings an error of its own. */
        outcome = (RunOutcome){.status = lua_closethread(coroutine, state)};
        lua_settop(state, 0);
    }
    return receive(state, 0, coroutine, outcome) ? outcome.count
                                                 : raise_in_caller(state, outcome.status);
}

int builtin_coroutine_yield(lua_State *state) {
    return lua_yield(state, lua_gettop(state));
}

static const char *status_name(const lua_State *state, const lua_State *coroutine) {
    static const char *const names[] = {
        [COROUTINE_SUSPENDED] = "suspended",
        [COROUTINE_ACTIVE] = "normal",
        [COROUTINE_DEAD] = "dead",
    };
    return coroutine == state ? "running" : names[coroutine_phase(coroutine, 0)];
}

static int report_status(lua_State *state) {
    return return_string(state, status_name(state, coroutine_argument(state)));
}

static int close_coroutine(lua_State *state) {
    lua_State *coroutine = coroutine_argument(state);
    if (coroutine_phase(coroutine, 0) == COROUTINE_ACTIVE) {
        return luaL_error(state, "cannot close a %s coroutine", status_name(state, coroutine));
    }
    lua_settop(state, 1);
    return return_outcome(state, coroutine,
                          (RunOutcome){.status = lua_closethread(coroutine, state)});
}

/* This is `create`. It leaves the coroutine on top, where `wrap` makes it an upvalue. */
static int new_coroutine(lua_State *state) {
    luaL_checktype(state, 1, LUA_TFUNCTION);
    lua_State *coroutine = lua_newthread(state);
    stack_push(coroutine, state->frame->base);
    return 1;
}

static int new_wrapper(lua_State *state) {
    lua_pushcclosure(state, builtin_coroutine_wrapped, new_coroutine(state));
    return 1;
}

static int can_yield(lua_State *state) {
    lua_State *subject = lua_gettop(state) > 0 ? coroutine_argument(state) : state;
    return return_boolean(state, lua_isyieldable(subject));
}

static int identify_caller(lua_State *state) {
    stack_push_object(state, state);
    return 1 + return_boolean(state, state == state->global->main_thread);
}

static const luaL_Reg coroutine_functions[] = {
    {"close", close_coroutine},
    {"create", new_coroutine},
    {"isyieldable", can_yield},
    {"resume", builtin_coroutine_resume},
    {"running", identify_caller},
    {"status", report_status},
    {"wrap", new_wrapper},
    {"yield", builtin_coroutine_yield},
    {NULL, NULL},
};

int luaopen_coroutine(lua_State *state) {
    luaL_newlib(state, coroutine_functions);
    return 1;
}

#include "core/evaluate/guard_luv.h"

#include <stdatomic.h>
#include <string.h>

#include "core/evaluate/guard.h"
#include "engine/callbacks.h"

typedef int (*LuvCaller)(lua_State *thread, int argument_count, int result_count, int flags);

/* The start of luv_ctx_t in luv.h. Every callback goes through `call`, which is there for a host to
 * replace. */
typedef struct LuvContext {
    void *loop;
    lua_State *main_thread;
    LuvCaller call;
} LuvContext;

static _Atomic(LuvCaller) original_call;

/* Its address is the key in the registry of a weak set of the typed coroutines that luv has run. */
static const char coroutines_key;

static bool is_typed_source(const lua_Debug *record) {
    return strcmp(record->source, "=" EVALUATE_CHUNK_NAME) == 0;
}

static bool has_typed_body(lua_State *coroutine) {
    lua_Debug record;
    int depth = engine_depth(coroutine);
    if (depth > 0) {
        return lua_getstack(coroutine, depth - 1, &record) &&
               lua_getinfo(coroutine, "S", &record) && is_typed_source(&record);
    }
    if (lua_gettop(coroutine) == 0 || !lua_isfunction(coroutine, 1) ||
        !lua_checkstack(coroutine, 1)) {
        return false;
    }
    lua_pushvalue(coroutine, 1);
    return lua_getinfo(coroutine, ">S", &record) && is_typed_source(&record);
}

/* For the one on top of the stack. It is remembered, since a dead one no longer shows its body. */
static bool is_typed_coroutine(lua_State *thread) {
    int coroutine = lua_gettop(thread);
    if (compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &coroutines_key) != LUA_TTABLE) {
        return false;
    }
    if (has_typed_body(lua_tothread(thread, coroutine))) {
        lua_pushvalue(thread, coroutine);
        lua_pushboolean(thread, true);
        lua_rawset(thread, -3);
    }
    lua_pushvalue(thread, coroutine);
    lua_rawget(thread, -2);
    return lua_toboolean(thread, -1);
}

/* It looks through __call and coroutine.wrap, and leaves values on the stack. */
static bool is_typed(lua_State *thread, int callback) {
    if (lua_isfunction(thread, callback) || !luaL_getmetafield(thread, callback, "__call")) {
        lua_pushvalue(thread, callback);
    }
    if (lua_iscfunction(thread, -1)) {
        return lua_getupvalue(thread, -1, 1) && lua_isthread(thread, -1) &&
               is_typed_coroutine(thread);
    }
    lua_Debug record;
    return lua_isfunction(thread, -1) && lua_getinfo(thread, ">S", &record) &&
           is_typed_source(&record);
}

/* The first argument is the callback. */
static int run_protected(lua_State *thread) {
    if (lua_pcall(thread, lua_gettop(thread) - 1, LUA_MULTRET, 0) == LUA_OK) {
        return lua_gettop(thread);
    }
    const Evaluator *evaluator = guard_evaluator(thread);
    CallbackWatch *watch = evaluator ? engine_callback_watch(evaluator->debuggee->engine) : NULL;
    if (watch) {
        watch->deadline = 0; /* The caller must have the time to return. */
    }
    if (!evaluator || !evaluator->is_attached) {
        (void)fprintf(stderr, "moonstep: typed code failed in a callback: %s\n",
                      guard_describe_error(thread));
    } else if (!budget_interruption(&evaluator->budget)) {
        debuggee_notify(evaluator->debuggee, (Location){0},
                        "Code that was typed here failed in a callback: %s",
                        guard_describe_error(thread));
    }
    return 0;
}

static int call_back(lua_State *thread, int argument_count, int result_count, int flags) {
    int top = lua_gettop(thread);
    int callback = top - argument_count;
    if (lua_checkstack(thread, LUA_MINSTACK)) {
        const Evaluator *evaluator = guard_evaluator(thread);
        bool is_spared =
            is_typed(thread, callback) || (evaluator && budget_is_running(&evaluator->budget));
        lua_settop(thread, top);
        if (is_spared) {
            lua_pushcfunction(thread, run_protected);
            lua_insert(thread, callback);
            argument_count++;
        }
    }
    return atomic_load(&original_call)(thread, argument_count, result_count, flags);
}

/* Neovim has a caller of its own, which survives errors. */
void guard_luv_install(lua_State *thread) {
    int top = lua_gettop(thread);
    compat_raw_get_field(thread, LUA_REGISTRYINDEX, "luv_context");
    LuvContext *context = lua_touserdata(thread, -1);
    if (context && compat_raw_length(thread, -1) >= sizeof *context && context->call &&
        context->call != call_back && guard_evaluator(thread) &&
        compat_push_module(thread, "vim") != LUA_TTABLE) {
        lua_newtable(thread);
        lua_pushliteral(thread, "k");
        lua_setfield(thread, -2, "__mode");
        lua_pushvalue(thread, -1);
        lua_setmetatable(thread, -2);
        compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &coroutines_key);
        atomic_compare_exchange_strong(&original_call, &(LuvCaller){NULL}, context->call);
        if (context->call == original_call) {
            context->call = call_back;
        }
    }
    lua_settop(thread, top);
}

#include "entry/idle.h"

#include <string.h>

#include "core/evaluate/budget.h"
#include "core/evaluate/guard.h"
#include "core/evaluate/guard_luv.h"
#include "dap/target.h"
#include "engine/callbacks.h"
#include "entry/module.h"
#include "platform/host_loop.h"
#include "platform/imports.h"

enum {
    C_SEARCHER = 3,
};

/* A userdata in the registry. It is newer than the target, and so is finalized before that. */
typedef struct Idle {
    Target *target;
    LoopGuest *guest;
    lua_CFunction search; /* The original searcher of C modules. */
} Idle;

/* Their addresses are keys in the registry. */
static const char idle_key, luv_key, schedule_key, farewell_key;

static Idle *idle_of(lua_State *thread) {
    compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &idle_key);
    Idle *idle = lua_touserdata(thread, -1);
    lua_pop(thread, 1);
    return idle;
}

static void run_protected(lua_State *thread, lua_CFunction function, void *context) {
    if (lua_checkstack(thread, LUA_MINSTACK) &&
        compat_protect(thread, function, context) != LUA_OK) {
        lua_pop(thread, 1);
    }
}

static int descriptor_of(void *context) {
    const Idle *idle = context;
    return target_descriptor(idle->target);
}

static int leave_loop(lua_State *thread) {
    Idle *idle = idle_of(thread);
    host_loop_leave(idle->guest);
    idle->guest = NULL;
    return 0;
}

/* luv runs its loop once more as the state closes. A newer value is finalized before it does. */
static void join_loop(lua_State *thread, int loop, const GuestCallbacks *callbacks) {
    lua_newuserdata(thread, 1);
    lua_newtable(thread);
    lua_pushcfunction(thread, leave_loop);
    lua_setfield(thread, -2, "__gc");
    lua_setmetatable(thread, -2);
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &farewell_key);
    Idle *idle = idle_of(thread);
    idle->guest = host_loop_join(loop, callbacks, idle);
}

/* ---- nginx ---- */

/* Where nginx keeps the request, on a LuaJIT that is not OpenResty's. */
static int forget_global_request(lua_State *thread) {
    compat_push_globals(thread);
    if (compat_raw_get_field(thread, -1, "__ngx_req") != LUA_TNIL) {
        lua_pushliteral(thread, "__ngx_req");
        lua_pushnil(thread);
        lua_rawset(thread, -4);
    }
    return 0;
}

/* The main coroutine still points to the last request that it ran for, which has been freed. But
 * after a first `listen` inside a request, that request's coroutine stands for it, and may be
 * waiting. */
static void serve_in_nginx(void *context) {
    const Idle *idle = context;
    const Debuggee *debuggee = state_debuggee(idle->target->state);
    if (lua_status(debuggee->main_thread) == LUA_OK) {
        compat_clear_host_context(debuggee->main_thread);
        run_protected(debuggee->spare_thread, forget_global_request, NULL);
    }
    module_inject(debuggee->main_thread, EVENT_POLL);
}

static int notice_wait(void *context) {
    const Idle *idle = context;
    guard_notice_host_wait(state_evaluator(idle->target->state));
    return -1;
}

/* ---- luv and Neovim ---- */

/* Takes the arguments off the stack, and leaves one result. */
static void call_luv(lua_State *thread, const char *name, int argument_count) {
    compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &luv_key);
    compat_raw_get_field(thread, -1, name);
    lua_remove(thread, -2);
    lua_insert(thread, -argument_count - 1);
    lua_call(thread, argument_count, 1);
}

static int poll_now(lua_State *thread) {
    module_inject(thread, EVENT_POLL);
    return 0;
}

/* libuv goes back to waiting after a signal. This makes it go round, and look at its timers. */
static int turn_loop(lua_State *thread) {
    lua_pushcfunction(thread, poll_now);
    call_luv(thread, "new_async", 1);
    lua_pushvalue(thread, -1);
    call_luv(thread, "async_send", 1);
    lua_pop(thread, 1);
    call_luv(thread, "close", 1);
    return 0;
}

/* Neovim's API may not be used from inside its loop, so its own queue must do the serving. */
static int schedule_poll(lua_State *thread) {
    compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &schedule_key);
    lua_pushcfunction(thread, poll_now);
    lua_call(thread, 1, 0);
    return turn_loop(thread);
}

static void serve_in_neovim(void *context) {
    const Idle *idle = context;
    run_protected(state_debuggee(idle->target->state)->spare_thread, schedule_poll, NULL);
}

static int read_timeout(lua_State *thread) {
    lua_Number *timeout = lua_touserdata(thread, 1);
    call_luv(thread, "backend_timeout", 0);
    *timeout = lua_tonumber(thread, -1);
    return 0;
}

static int update_time(lua_State *thread) {
    call_luv(thread, "update_time", 0);
    return 0;
}

/* Evaluated code may start a timer or close the last handle, and the loop must notice that. */
static void serve_in_luv(void *context) {
    const Idle *idle = context;
    const Debuggee *debuggee = state_debuggee(idle->target->state);
    lua_Number before = 0;
    lua_Number after = 0;
    run_protected(debuggee->spare_thread, update_time, NULL);
    run_protected(debuggee->spare_thread, read_timeout, &before);
    module_inject(debuggee->main_thread, EVENT_POLL);
    run_protected(debuggee->spare_thread, read_timeout, &after);
    if (after != before) {
        run_protected(debuggee->spare_thread, turn_loop, NULL);
    }
}

/* ---- Ending an evaluation that turns the loop ---- */

static int stop_luv(lua_State *thread) {
    call_luv(thread, "stop", 0);
    return turn_loop(thread);
}

/* A wait for a key looks at the interrupt only once it has one, and this one does nothing. */
static int wake_neovim(lua_State *thread) {
    if (compat_push_library_field(thread, "vim", "api") == LUA_TTABLE) {
        compat_raw_get_field(thread, -1, "nvim_input");
        lua_pushliteral(thread, "<Ignore>");
        lua_call(thread, 1, 0);
    }
    return turn_loop(thread);
}

static int end_evaluation(void *context) {
    const Idle *idle = context;
    const Debuggee *debuggee = state_debuggee(idle->target->state);
    CallbackWatch *watch = engine_callback_watch(debuggee->engine);
    if (!watch) {
        return -1;
    }
    CallbackKind kind = budget_interruption(state_budget(idle->target->state))
                            ? callbacks_find_wait(watch)
                            : CALLBACK_NONE;
    watch->is_ending_wait = true;
    if (kind == CALLBACK_OF_LUV) {
        run_protected(debuggee->spare_thread, stop_luv, NULL);
    } else if (kind == CALLBACK_POSSIBLE &&
               (watch->interrupt = (bool *)imports_original("got_int")) && !*watch->interrupt) {
        run_protected(debuggee->spare_thread, wake_neovim, NULL);
        *watch->interrupt = true;
    }
    watch->is_ending_wait = false;
    return BUDGET_TICK_MILLISECONDS;
}

/* ---- Joining luv's loop ---- */

/* Pushes a field of a global table without metamethods, or nil, and returns its type. */
static int push_global_field(lua_State *thread, const char *table, const char *name) {
    compat_push_globals(thread);
    if (compat_raw_get_field(thread, -1, table) == LUA_TTABLE) {
        return compat_raw_get_field(thread, -1, name);
    }
    lua_pushnil(thread);
    return LUA_TNIL;
}

/* Pops the module. Only the editor's own state has vim.schedule, and not those of its threads. */
static int join_luv(lua_State *thread) {
    static const GuestCallbacks in_luv = {descriptor_of, serve_in_luv, end_evaluation};
    static const GuestCallbacks in_neovim = {descriptor_of, serve_in_neovim, end_evaluation};
    callbacks_learn_luv(thread);
    guard_luv_install(thread);
    engine_notice_luv(target_engine(idle_of(thread)->target));
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &luv_key);
    bool is_neovim = push_global_field(thread, "vim", "schedule") == LUA_TFUNCTION;
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &schedule_key);
    call_luv(thread, "backend_fd", 0);
    if (lua_type(thread, -1) == LUA_TNUMBER && lua_tointeger(thread, -1) >= 0) {
        join_loop(thread, (int)lua_tointeger(thread, -1), is_neovim ? &in_neovim : &in_luv);
    }
    return 0;
}

/* ---- Noticing that luv is loaded ---- */

static int load_luv(lua_State *thread) {
    lua_pushvalue(thread, lua_upvalueindex(1));
    lua_insert(thread, 1);
    lua_call(thread, lua_gettop(thread) - 1, 1);
    if (lua_istable(thread, 1) && !idle_of(thread)->guest && target_of(thread)) {
        lua_pushcfunction(thread, join_luv);
        lua_pushvalue(thread, 1);
        lua_pcall(thread, 1, 0, 0);
    }
    lua_settop(thread, 1);
    return 1;
}

/* The original runs in this frame, so its errors are the usual ones. */
static int search(lua_State *thread) {
    bool is_luv = lua_type(thread, 1) == LUA_TSTRING && strcmp(lua_tostring(thread, 1), "luv") == 0;
    int count = idle_of(thread)->search(thread);
    if (is_luv && count > 0 && lua_iscfunction(thread, -count)) {
        lua_pushvalue(thread, -count);
        lua_pushcclosure(thread, load_luv, 1);
        lua_replace(thread, -count - 1);
    }
    return count;
}

static void wrap_searcher(lua_State *thread, Idle *idle) {
    if (compat_push_library_field(thread, "package", COMPAT_SEARCHERS) != LUA_TTABLE) {
        return;
    }
    int searchers = lua_gettop(thread);
    lua_rawgeti(thread, searchers, C_SEARCHER);
    if ((idle->search = lua_tocfunction(thread, -1))) {
        compat_push_wrapper(thread, -1, search);
        lua_rawseti(thread, searchers, C_SEARCHER);
    }
}

static int prepare(lua_State *thread) {
    static const GuestCallbacks in_nginx = {descriptor_of, serve_in_nginx, notice_wait};
    if (idle_of(thread)) {
        return 0;
    }
    Idle *idle = lua_newuserdata(thread, sizeof *idle);
    *idle = (Idle){.target = target_of(thread)};
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &idle_key);
    if (imports_original("ngx_cycle") &&
        compat_push_library_field(thread, "ngx", "config") == LUA_TTABLE) {
        join_loop(thread, PROGRAM_LOOP, &in_nginx);
    } else if (compat_raw_get_field(thread, LUA_REGISTRYINDEX, "_LOADED") == LUA_TTABLE &&
               compat_raw_get_field(thread, -1, "luv") == LUA_TTABLE) {
        join_luv(thread);
    } else {
        wrap_searcher(thread, idle);
    }
    return 0;
}

void idle_prepare(lua_State *thread) {
    run_protected(thread, prepare, NULL);
}

#include "evaluate/budget.h"

#include <uv.h>

#include "evaluate/harmless.h"
#include "syntax/tokens.h"
#include "text/array.h"

enum {
    /* Instructions between looks at the limits. */
    CHECK_INTERVAL = 1000,
    NANOSECONDS_PER_MILLISECOND = 1000 * 1000,
};

/* A hook has no argument of its own. */
static _Thread_local Budget *current_budget;

static const char spare_thread_key;

static const char *judge_call(lua_State *thread, lua_Debug *event, Budget *budget) {
    bool is_first = !budget->entered;
    budget->entered = true;
    lua_getinfo(thread, "f", event);
    bool is_allowed = is_first || lua_tocfunction(thread, -1) == budget->only_callee ||
                      harmless_is_function(thread);
    lua_pop(thread, 1);
    return is_allowed ? NULL
                      : "not evaluated, since it calls a function that could change the program";
}

static const char *judge_progress(Budget *budget) {
    if (budget->target && target_is_cancelled(budget->target))
        return "cancelled";
    if (budget->instructions && budget->spent >= budget->instructions)
        return "stopped, since it ran too many instructions";

    /* Code that ends before the first check never pays for the clock. */
    uint64_t now = uv_hrtime() / NANOSECONDS_PER_MILLISECOND;
    if (!budget->started)
        budget->started = now;
    if (budget->milliseconds && now - budget->started > (uint64_t)budget->milliseconds)
        return "stopped, since it ran too long";
    return NULL;
}

static void watch(lua_State *thread, lua_Debug *event) {
    Budget *budget = current_budget;
    if (!budget) {
        /* The code made this coroutine, which inherited the hook and outlived the call. */
        lua_sethook(thread, NULL, 0, 0);
        return;
    }
    if (!budget->exhausted && event->event != LUA_HOOKCOUNT) {
        budget->exhausted = judge_call(thread, event, budget);
    } else if (!budget->exhausted) {
        budget->spent += lua_gethookcount(thread);
        if (budget->spent % CHECK_INTERVAL == 0)
            budget->exhausted = judge_progress(budget);
    }
    if (budget->exhausted) {
        /* Failing at every instruction gets past any pcall. */
        lua_sethook(thread, watch, LUA_MASKCOUNT, 1);
        lua_pushstring(thread, budget->exhausted);
        lua_error(thread);
    }
}

bool budget_owns_hook(lua_Hook hook) {
    return hook == watch;
}

int budget_call(lua_State *thread, int argument_count, Budget *budget) {
    lua_Hook hook = lua_gethook(thread);
    int mask = lua_gethookmask(thread);
    int count = lua_gethookcount(thread);
    Budget *outer_budget = current_budget;

    /* Compiled code fires no hook, and LuaJIT compiles nothing while one fires all the time. */
    int interval = compat_is_luajit(thread) ? 1 : CHECK_INTERVAL;
    compat_allow_nested_hooks(thread);
    current_budget = budget;
    lua_sethook(thread, watch, LUA_MASKCOUNT | (budget->only_callee ? LUA_MASKCALL : 0), interval);
    int status = lua_pcall(thread, argument_count, LUA_MULTRET, 0);
    lua_sethook(thread, hook, mask, count);
    current_budget = outer_budget;
    return status;
}

static int create_spare_thread(lua_State *thread) {
    lua_State *spare = lua_newthread(thread);
    if (!compat_is_luajit(thread))
        lua_sethook(spare, NULL, 0, 0);
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &spare_thread_key);
    return 0;
}

lua_State *budget_spare_thread(lua_State *thread) {
    if (compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &spare_thread_key) == LUA_TNIL) {
        lua_pop(thread, 1);
        if (compat_protect(thread, create_spare_thread, NULL) != LUA_OK)
            lua_pop(thread, 1);
        compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &spare_thread_key);
    }
    lua_State *spare = lua_tothread(thread, -1);
    lua_pop(thread, 1);
    return spare;
}

bool budget_needs_own_thread(const char *text) {
    static const char *const questions[] = {"running", "traceback", "getinfo", "getlocal"};
    static const char *const loops[] = {"while", "repeat", "for", "goto", "function"};
    bool asks = false;
    for (size_t index = 0; index < COUNT_OF(questions); index++)
        asks |= tokens_contain(text, questions[index]);
    for (size_t index = 0; index < COUNT_OF(loops); index++)
        asks &= !tokens_contain(text, loops[index]);
    return asks && (tokens_contain(text, "coroutine") || tokens_contain(text, "debug"));
}

#include "evaluate/budget.h"

#include <assert.h>

#include "session/dispatch.h"
#include "session/session.h"

enum {
    TICK_MILLISECONDS = 100,
};

static bool is_running(unsigned run) {
    return run % 2 == 1;
}

/* Gives whether the timer is still needed. It ends after a tick in which nothing ran. */
static bool check_progress(Target *target) {
    Budget *budget = &target->budget;
    unsigned run = budget->run;
    int limit = budget->milliseconds;
    if (run != budget->seen_run) {
        budget->seen_run = run;
        budget->seen_milliseconds = 0;
        return true;
    }
    if (is_running(run) && limit > 0) {
        budget->seen_milliseconds += TICK_MILLISECONDS;
        if (budget->seen_milliseconds >= limit) {
            budget->expired_run = run;
            engine_interrupt(target->engine);
        }
        return true;
    }
    /* A run that begins now either sees this store, or is seen by the load after it. */
    budget->has_timer = false;
    return budget->run != run && !atomic_exchange(&budget->has_timer, true);
}

static void tick(void *target_id) {
    session_lock();
    Target *target = dispatch_find_thread((int)(intptr_t)target_id);
    if (target && check_progress(target) &&
        !network_post(session.network, TICK_MILLISECONDS, tick, target_id)) {
        target->budget.has_timer = false;
    }
    session_unlock();
}

static void begin_run(Target *target, int milliseconds) {
    Budget *budget = &target->budget;
    atomic_store_explicit(&budget->milliseconds, milliseconds, memory_order_relaxed);
    unsigned previous = atomic_fetch_add(&budget->run, 1);
    assert(!is_running(previous));
    (void)previous;
    if (milliseconds > 0 && !budget->has_timer && !atomic_exchange(&budget->has_timer, true) &&
        !network_post(session.network, 0, tick, (void *)(intptr_t)target->id)) {
        budget->has_timer = false;
    }
}

static void end_run(Budget *budget) {
    unsigned run = atomic_load_explicit(&budget->run, memory_order_relaxed);
    atomic_store_explicit(&budget->run, run + 1, memory_order_relaxed);
}

/* Moves the call to `runner`, and its results or its error back. */
static int call_on(Engine *engine, lua_State *runner, lua_State *thread, int argument_count,
                   CallKind kind) {
    if (runner == thread) {
        return engine_call(engine, thread, argument_count, kind);
    }
    int top = lua_gettop(runner);
    lua_xmove(thread, runner, argument_count + 1);
    int status = engine_call(engine, runner, argument_count, kind);
    int result_count = lua_gettop(runner) - top;
    if (!lua_checkstack(thread, result_count)) {
        lua_settop(runner, top);
        lua_pushliteral(thread, "too many results");
        return LUA_ERRRUN;
    }
    lua_xmove(runner, thread, result_count);
    return status;
}

int budget_call(Target *target, int argument_count, int milliseconds) {
    lua_State *runner = target->event_thread;
    if (!engine_can_call_on(target->engine, runner) ||
        !lua_checkstack(runner, argument_count + LUA_MINSTACK)) {
        runner = target->spare_thread;
    }
    int base = lua_gettop(target->spare_thread) - argument_count - 1;
    begin_run(target, milliseconds);
    int status = call_on(target->engine, runner, target->spare_thread, argument_count, CALL_CHUNK);
    const char *interruption = budget_interruption(target);
    end_run(&target->budget);
    /* The code may have caught it, or its message handler may have failed on it. */
    if (interruption) {
        lua_settop(target->spare_thread, base);
        lua_pushstring(target->spare_thread, interruption);
        return LUA_ERRRUN;
    }
    return status;
}

int budget_call_expression(Target *target, lua_State *thread, int argument_count,
                           int milliseconds) {
    lua_State *runner = thread;
    if (!engine_can_call_on(target->engine, thread) &&
        lua_checkstack(target->spare_thread, argument_count + 1)) {
        runner = target->spare_thread;
    }
    begin_run(target, milliseconds);
    int status = call_on(target->engine, runner, thread, argument_count, CALL_EXPRESSION);
    end_run(&target->budget);
    return status;
}

const char *budget_interruption(const Target *target) {
    unsigned run = target->budget.run;
    if (!is_running(run)) {
        return NULL;
    }
    if (target->budget.expired_run == run) {
        return "stopped, since it ran too long";
    }
    return target_is_cancelled(target) ? "cancelled" : NULL;
}

bool budget_has_expired(const Budget *budget) {
    return budget->expired_run + 1 == budget->run;
}

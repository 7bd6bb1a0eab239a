#include "core/evaluate/budget.h"

#include <lauxlib.h>

#include "test.h"

enum {
    /* More than a timer takes to end, and too few for a run to expire. */
    TICK_COUNT = 5,
    RUN_MILLISECONDS = 100 * BUDGET_TICK_MILLISECONDS,
};

static Budget budget;
static int timer_count;

static bool start_timer(void *context) {
    (void)context;
    timer_count++;
    return true;
}

static bool is_cancelled(void *context) {
    (void)context;
    return false;
}

static void on_closing(void *context, lua_State *thread) {
    (void)context;
    (void)thread;
}

static const EngineCallbacks callbacks = {.closing = on_closing};

static void tick(int count) {
    for (; count > 0 && timer_count > 0; count--) {
        timer_count -= !budget_tick(&budget);
    }
}

static int run_for_long(lua_State *thread) {
    (void)thread;
    tick(TICK_COUNT);
    return 0;
}

TEST_EACH(one_timer_watches_a_run_however_far_the_last_has_got_with_ending, TICK_COUNT) {
    lua_State *thread = luaL_newstate();
    Debuggee debuggee = {.frontend =
                             &(Frontend){.is_cancelled = is_cancelled, .start_timer = start_timer}};
    lua_State *spare = lua_newthread(thread);
    debuggee.engine = engine_open(&(EngineSetup){&callbacks, NULL, thread, spare}, thread);
    budget = (Budget){.debuggee = &debuggee};
    timer_count = 0;
    for (int round = 0; round < 2; round++) {
        lua_pushcfunction(thread, run_for_long);
        ck_assert_int_eq(budget_call_expression(&budget, thread, 0, RUN_MILLISECONDS), LUA_OK);
        ck_assert_int_eq(timer_count, 1);
        ck_assert_int_gt(budget.seen_milliseconds, 0);
        tick(iteration);
    }
    tick(TICK_COUNT);
    ck_assert_int_eq(timer_count, 0);
    lua_close(thread);
}

/* Making, resuming, closing and reusing threads. */
#include "support.h"

TEST(a_new_thread_is_empty_and_shares_the_globals) {
    lua_State *coroutine = lua_newthread(state);
    ck_assert(lua_tothread(state, 1) == coroutine && lua_gettop(coroutine) == 0);
    ck_assert_int_eq(lua_status(coroutine), LUA_OK);
    ck_assert_int_eq(lua_getglobal(coroutine, "print"), LUA_TFUNCTION);
    ck_assert_int_eq(lua_pushthread(coroutine), 0);
    ck_assert_int_eq(lua_pushthread(state), 1);
}

TEST(resume_passes_values_both_ways) {
    lua_State *coroutine =
        new_coroutine("local a, b = ... return 'end', coroutine.yield(a + b, a)");
    run("return 3, 4");
    lua_xmove(state, coroutine, 2);
    EXPECT_RESUME(coroutine, 2, LUA_YIELD, "7 3");
    ck_assert_int_eq(lua_status(coroutine), LUA_YIELD);
    run("return nil, 5");
    lua_xmove(state, coroutine, 2);
    EXPECT_RESUME(coroutine, 2, LUA_OK, "'end' nil 5");
    ck_assert(lua_status(coroutine) == LUA_OK && lua_gettop(coroutine) == 0);
}

TEST(resume_needs_no_resumer) {
    lua_State *coroutine = new_coroutine("coroutine.yield() return 1");
    int count = -1;
    ck_assert(lua_resume(coroutine, NULL, 0, &count) == LUA_YIELD && count == 0);
    ck_assert(lua_resume(coroutine, NULL, 0, &count) == LUA_OK && count == 1);
}

TEST(the_body_can_be_a_c_function_or_not_callable) {
    lua_State *coroutine = lua_newthread(state);
    run("return coroutine.yield, 1");
    lua_xmove(state, coroutine, 2);
    EXPECT_RESUME(coroutine, 1, LUA_YIELD, "1");
    lua_pushinteger(coroutine, 2);
    EXPECT_RESUME(coroutine, 1, LUA_OK, "2");
    lua_pushinteger(coroutine, 3);
    EXPECT_RESUME(coroutine, 0, LUA_ERRRUN, "'attempt to call a number value'");
}

TEST(values_below_the_body_stay) {
    lua_State *coroutine = new_coroutine("coroutine.yield(1) return 2");
    lua_pushliteral(coroutine, "below");
    lua_insert(coroutine, 1);
    EXPECT_RESUME(coroutine, 0, LUA_YIELD, "1");
    ck_assert_int_eq(lua_resume(coroutine, state, 0, &(int){0}), LUA_OK);
    ck_assert_str_eq(show_stack(coroutine), "'below' 2");
}

TEST(a_finished_thread_is_dead_until_it_gets_a_new_body) {
    lua_State *coroutine = new_coroutine("return");
    EXPECT_RESUME(coroutine, 0, LUA_OK, "");
    lua_pushinteger(coroutine, 1);
    EXPECT_RESUME(coroutine, 1, LUA_ERRRUN, "'cannot resume dead coroutine'");
    ck_assert(lua_status(coroutine) == LUA_OK && lua_gettop(coroutine) == 1);
    lua_settop(coroutine, 0);
    luaL_loadstring(coroutine, "return 'again'");
    EXPECT_RESUME(coroutine, 0, LUA_OK, "'again'");
}

TEST(a_failed_thread_keeps_its_frames) {
    lua_State *coroutine = new_coroutine("local clue = 42\nlocal sum = clue + {}");
    EXPECT_RESUME(coroutine, 0, LUA_ERRRUN,
                  "'test:2: attempt to perform arithmetic on a table value'");
    lua_gc(state, LUA_GCCOLLECT);
    lua_Debug frame;
    ck_assert(lua_getstack(coroutine, 0, &frame) && lua_getinfo(coroutine, "l", &frame));
    ck_assert_int_eq(frame.currentline, 2);
    ck_assert_str_eq(lua_getlocal(coroutine, &frame, 1), "clue");
    ck_assert_int_eq(lua_tointeger(coroutine, -1), 42);
    EXPECT_RESUME(coroutine, 0, LUA_ERRRUN, "'cannot resume dead coroutine'");
    ck_assert_int_eq(lua_status(coroutine), LUA_ERRRUN);
}

static int resume_argument(lua_State *thread) {
    lua_State *target = lua_tothread(thread, 1);
    ck_assert_int_eq(lua_resume(target, thread, 0, &(int){0}), LUA_ERRRUN);
    lua_xmove(target, thread, 1);
    return 1;
}

TEST(an_active_thread_cannot_be_resumed) {
    lua_register(state, "resume", resume_argument);
    EXPECT_RESUME(new_coroutine("return resume((coroutine.running()))"), 0, LUA_OK,
                  "'cannot resume non-suspended coroutine'");
    EXPECT_RESUME(new_coroutine("return coroutine.wrap(resume)((coroutine.running()))"), 0, LUA_OK,
                  "'cannot resume non-suspended coroutine'");
}

TEST(the_main_thread_can_be_resumed) {
    run("return function() return coroutine.yield(1) end");
    int count = 0;
    ck_assert_int_eq(lua_resume(state, NULL, 0, &count), LUA_YIELD);
    EXPECT_TAKEN("1");
    lua_pushinteger(state, 2);
    ck_assert_int_eq(lua_resume(state, NULL, 1, &count), LUA_OK);
    EXPECT_TAKEN("2");
}

TEST(a_thread_can_run_plain_calls) {
    lua_State *coroutine = new_coroutine("return coroutine.isyieldable(), pcall(coroutine.yield)");
    lua_call(coroutine, 0, LUA_MULTRET);
    ck_assert_str_eq(show_stack(coroutine),
                     "false false 'attempt to yield across a C-call boundary'");
}

static int fail_on_another_thread(lua_State *thread) {
    lua_State *other = lua_newthread(thread);
    lua_pushliteral(other, "from elsewhere");
    return lua_error(other);
}

TEST(an_unprotected_error_in_a_thread_goes_to_the_main_thread) {
    lua_register(state, "fail", fail_on_another_thread);
    EXPECT_RESULTS("return pcall(fail)", "false 'from elsewhere'");
}

/* Leaves a coroutine suspended or failed at `ending`, with a variable that runs `on_close`. */
static lua_State *stop_with_open_variable(const char *on_close, const char *ending) {
    lua_State *coroutine = new_coroutine(lua_pushfstring(
        state,
        "local kept = 'kept' function read() return kept end "
        "local _ <close> = setmetatable({}, {__close = function(_, problem) %s end}) %s",
        on_close, ending));
    lua_pop(state, 1);
    ck_assert_int_ne(lua_resume(coroutine, state, 0, &(int){0}), LUA_OK);
    return coroutine;
}

static void expect_reusable(lua_State *coroutine) {
    ck_assert(lua_status(coroutine) == LUA_OK && !lua_getstack(coroutine, 0, &(lua_Debug){0}));
    luaL_loadstring(coroutine, "local a, b = 1, 2 coroutine.yield(read())");
    EXPECT_RESUME(coroutine, 0, LUA_YIELD, "'kept'");
}

static void expect_closing(int (*close)(lua_State *)) {
    lua_State *coroutine = stop_with_open_variable("seen = {problem}", "coroutine.yield(1)");
    ck_assert(close(coroutine) == LUA_OK && lua_gettop(coroutine) == 0);
    EXPECT_RESULTS("return #seen", "0");
    expect_reusable(coroutine);

    coroutine = stop_with_open_variable("seen = problem", "error('failed', 0)");
    ck_assert_int_eq(close(coroutine), LUA_ERRRUN);
    ck_assert_str_eq(take_stack(coroutine), "'failed'");
    EXPECT_RESULTS("return seen", "'failed'");
    expect_reusable(coroutine);

    coroutine = stop_with_open_variable("error('from close', 0)", "pcall(coroutine.yield)");
    ck_assert_int_eq(close(coroutine), LUA_ERRRUN);
    ck_assert_str_eq(take_stack(coroutine), "'from close'");
    expect_reusable(coroutine);

    coroutine = stop_with_open_variable("coroutine.yield()", "coroutine.yield()");
    ck_assert_int_eq(close(coroutine), LUA_ERRRUN);
    ck_assert_str_eq(take_stack(coroutine), "'attempt to yield across a C-call boundary'");

    coroutine = new_coroutine("never()");
    ck_assert(close(coroutine) == LUA_OK && lua_gettop(coroutine) == 0);
}

TEST(resetthread_closes_variables_and_allows_reuse) {
    expect_closing(lua_resetthread);
}

#if LUA_VERSION_RELEASE_NUM >= 50408
static int close_from_main(lua_State *coroutine) {
    return lua_closethread(coroutine, state);
}

TEST(closethread_closes_variables_and_allows_reuse) {
    expect_closing(close_from_main);
}

TEST(closethread_drops_the_message_handler) {
    lua_State *coroutine = new_coroutine("xpcall(coroutine.yield, string.upper)");
    EXPECT_RESUME(coroutine, 0, LUA_YIELD, "");
    ck_assert_int_eq(lua_closethread(coroutine, NULL), LUA_OK);
    luaL_loadstring(coroutine, "error('plain', 0)");
    EXPECT_RESUME(coroutine, 0, LUA_ERRRUN, "'plain'");
}
#endif

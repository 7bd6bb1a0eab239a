/* Calls, errors, message handlers and C closures. */
#include "support.h"

TEST(call_adjusts_the_results) {
    run("function echo(...) return ... end");
    const int wanted[] = {0, 1, 3, LUA_MULTRET};
    const char *const expected[] = {"0", "0 1", "0 1 2 nil", "0 1 2"};
    for (int index = 0; index < 4; index++) {
        run("return 0, echo, 1, 2");
        lua_call(state, 2, wanted[index]);
        EXPECT_TAKEN(expected[index]);
        run("return 0, assert, 1, 2");
        ck_assert_int_eq(lua_pcall(state, 2, wanted[index], 0), LUA_OK);
        EXPECT_TAKEN(expected[index]);
    }
}

TEST(all_results_fit_on_the_stack) {
    run("return ('x'):rep(5000):byte(1, -1)");
    ck_assert_int_eq(lua_gettop(state), 5000);
    ck_assert_int_eq(lua_tointeger(state, 5000), 'x');
}

TEST(call_follows_a_chain_of_metamethods) {
    run("local inner = setmetatable({}, {__call = function(...) return ... end})"
        "return setmetatable({}, {__call = inner}), 7");
    lua_call(state, 1, LUA_MULTRET);
    EXPECT_STACK("table table 7");
}

static int raise_argument(lua_State *thread) {
    return lua_error(thread);
}

TEST(pcall_leaves_only_the_error_object) {
    lua_newtable(state);
    lua_pushcfunction(state, raise_argument);
    lua_pushinteger(state, 1);
    lua_pushvalue(state, 1);
    ck_assert_int_eq(lua_pcall(state, 2, 3, 0), LUA_ERRRUN);
    ck_assert(lua_rawequal(state, 1, 2));
    EXPECT_TAKEN("table table");
    lua_pushnil(state);
    ck_assert_int_eq(lua_pcall(state, 0, 0, 0), LUA_ERRRUN);
    EXPECT_TAKEN("'attempt to call a nil value'");
}

TEST(an_error_with_an_empty_stack_raises_the_function) {
    lua_register(state, "leave", raise_argument);
    EXPECT_RESULTS("return select(2, pcall(leave)) == leave, xpcall(leave, type)",
                   "true false 'function'");
}

TEST(an_error_closes_upvalues) {
    run("return function() local kept = 'kept' function read() return kept end error() end");
    ck_assert_int_eq(lua_pcall(state, 0, 0, 0), LUA_ERRRUN);
    EXPECT_RESULTS("local a, b, c = 1, 2, 3 return read()", "nil 'kept'");
}

TEST(the_handler_runs_before_the_stack_unwinds) {
    run("return function(problem) return problem .. select(2, debug.getlocal(3, 1)), 'extra' end,"
        "  function(secret) error('saw ', 0) end, 42");
    ck_assert_int_eq(lua_pcall(state, 1, 0, -3), LUA_ERRRUN);
    EXPECT_STACK("function 'saw 42'");
}

TEST(the_handler_does_not_reach_into_an_inner_pcall) {
    run("return string.upper, function() error(select(2, pcall(error, 'inner')) .. 1, 0) end");
    ck_assert_int_eq(lua_pcall(state, 0, 0, 1), LUA_ERRRUN);
    EXPECT_STACK("function 'INNER1'");
}

TEST(a_handler_that_fails_is_called_again) {
    run("return function(count) return count < 3 and error(count + 1) or 'done' end, error, 0");
    ck_assert_int_eq(lua_pcall(state, 1, 0, 1), LUA_ERRRUN);
    EXPECT_TAKEN("function 'done'");
    run("return error, error");
    ck_assert_int_eq(lua_pcall(state, 0, 0, 1), LUA_ERRERR);
    ck_assert_int_eq(lua_gettop(state), 2);
}

static int recurse(lua_State *thread) {
    lua_pushcfunction(thread, recurse);
    lua_call(thread, 0, 0);
    return 0;
}

TEST(recursion_in_c_is_an_error_each_time) {
    lua_register(state, "recurse", recurse);
    for (int attempt = 0; attempt < 3; attempt++) {
        EXPECT_RESULTS("return pcall(recurse)", "false 'C stack overflow'");
    }
}

TEST(setcstacklimit_changes_nothing) {
    int limit = lua_setcstacklimit(state, 10);
    ck_assert_int_gt(limit, 10);
    ck_assert_int_eq(lua_setcstacklimit(state, 5000), limit);
}

static int count_up(lua_State *thread) {
    lua_pushinteger(thread, lua_tointeger(thread, lua_upvalueindex(1)) + 1);
    lua_copy(thread, -1, lua_upvalueindex(1));
    lua_pushvalue(thread, lua_upvalueindex(255));
    lua_pushboolean(thread, lua_isnone(thread, lua_upvalueindex(2)));
    lua_pushboolean(thread, lua_isnone(thread, lua_upvalueindex(256)));
    return 4;
}

TEST(closures_keep_their_own_upvalues) {
    luaL_checkstack(state, 255, NULL);
    for (int number = 1; number <= 255; number++) {
        lua_pushinteger(state, number);
    }
    lua_pushcclosure(state, count_up, 255);
    ck_assert(lua_gettop(state) == 1 && lua_tocfunction(state, 1) == count_up);
    lua_setglobal(state, "wide");
    lua_pushinteger(state, 10);
    lua_pushcclosure(state, count_up, 1);
    lua_setglobal(state, "narrow");
    EXPECT_RESULTS("wide() return wide()", "3 255 false true");
    EXPECT_RESULTS("return narrow()", "11 nil true true");
}

static int has_upvalue(lua_State *thread) {
    lua_pushboolean(thread, !lua_isnone(thread, lua_upvalueindex(1)));
    return 1;
}

TEST(functions_without_upvalues_are_plain_values) {
    lua_register(state, "first", has_upvalue);
    lua_register(state, "second", has_upvalue);
    EXPECT_RESULTS("return first == second, first(), ({[first] = 1})[second]", "true false 1");
}

TEST(library_functions_can_be_called_through_their_pointers) {
    run("return math.floor, string.byte, select, rawlen");
    const char *const names[] = {"floor", "byte", "choose", "length"};
    for (int index = 1; index <= 4; index++) {
        ck_assert(lua_iscfunction(state, index));
        lua_register(state, names[index - 1], lua_tocfunction(state, index));
    }
    lua_settop(state, 0);
    EXPECT_RESULTS(
        "return floor(2.5), byte('a'), choose('#', 1, 2), length({1}), floor == math.floor",
        "2 97 2 1 true");
}

/* The auxiliary library's argument checks and error messages. */
#include <errno.h>
#include <signal.h>
#include <sys/wait.h>

#include "support.h"

static void expect_refusal(const char *call, const char *reason) {
    run(lua_pushfstring(state, "return select(2, pcall(function() %s end))", call));
    ck_assert_str_eq(lua_tostring(state, 2), lua_pushfstring(state, "test:1: %s", reason));
    lua_settop(state, 0);
}

static int numbers(lua_State *thread) {
    lua_Integer integer = luaL_checkinteger(thread, 1);
    lua_Number number = luaL_checknumber(thread, 2);
    lua_Integer optional_integer = luaL_optinteger(thread, 3, -1);
    lua_Number optional_number = luaL_optnumber(thread, 4, -1);
    lua_pushfstring(thread, "%I %f %I %f", integer, number, optional_integer, optional_number);
    return 1;
}

TEST(numbers_are_checked) {
    lua_register(state, "f", numbers);
    EXPECT_RESULTS("return f(1.0, 2, '3', '4.5'), f(1, 2, nil)", "'1 2.0 3 4.5' '1 2.0 -1 -1.0'");
    expect_refusal("f()", "bad argument #1 to 'f' (number expected, got no value)");
    expect_refusal("f(1.5)", "bad argument #1 to 'f' (number has no integer representation)");
    expect_refusal("f(1, 'x')", "bad argument #2 to 'f' (number expected, got string)");
    expect_refusal("f(1, 2, false)", "bad argument #3 to 'f' (number expected, got boolean)");
    expect_refusal("f(1, 2, 3, {})", "bad argument #4 to 'f' (number expected, got table)");
}

static int strings(lua_State *thread) {
    size_t lengths[] = {99, 99, 99};
    const char *first = luaL_checklstring(thread, 1, &lengths[0]);
    const char *second = luaL_optlstring(thread, 2, "usual", &lengths[1]);
    const char *third = luaL_optlstring(thread, 3, NULL, &lengths[2]);
    lua_pushfstring(thread, "%s/%d %s/%d %s/%d", first, (int)lengths[0], second, (int)lengths[1],
                    third, (int)lengths[2]);
    return 1;
}

TEST(strings_are_checked) {
    lua_register(state, "f", strings);
    EXPECT_RESULTS("return f('a\\0b', 12, '')", "'a/3 12/2 /0'");
    EXPECT_RESULTS("return f(1.5)", "'1.5/3 usual/5 (null)/0'");
    expect_refusal("f(nil)", "bad argument #1 to 'f' (string expected, got nil)");
    expect_refusal("f('', true)", "bad argument #2 to 'f' (string expected, got boolean)");
}

static int options(lua_State *thread) {
    static const char *const NAMES[] = {"left", "right", NULL};
    int first = luaL_checkoption(thread, 1, NULL, NAMES);
    lua_pushinteger(thread, first * 10 + luaL_checkoption(thread, 2, "right", NAMES));
    return 1;
}

TEST(options_are_checked) {
    lua_register(state, "f", options);
    EXPECT_RESULTS("return f('right', 'left'), f('left')", "10 1");
    expect_refusal("f('up')", "bad argument #1 to 'f' (invalid option 'up')");
    expect_refusal("f()", "bad argument #1 to 'f' (string expected, got no value)");
}

static int types(lua_State *thread) {
    luaL_checktype(thread, 1, LUA_TTABLE);
    luaL_checkany(thread, 2);
    luaL_argcheck(thread, lua_gettop(thread) < 4, 4, "one too many");
    luaL_argexpected(thread, lua_isnone(thread, 3), 3, "nothing");
    return 0;
}

TEST(types_are_checked) {
    lua_register(state, "f", types);
    lua_pushlightuserdata(state, NULL);
    lua_setglobal(state, "pointer");
    run("f({}, nil)");
    expect_refusal("f(pointer)", "bad argument #1 to 'f' (table expected, got light userdata)");
    expect_refusal("f({})", "bad argument #2 to 'f' (value expected)");
    expect_refusal("f({}, 2, io.stdin)", "bad argument #3 to 'f' (nothing expected, got FILE*)");
    expect_refusal("f({}, 2, 3, 4)", "bad argument #4 to 'f' (one too many)");
}

TEST(a_refusal_names_the_function_as_it_was_called) {
    lua_register(state, "f", types);
    expect_refusal("local object = {method = f} object:method()",
                   "bad argument #1 to 'method' (value expected)");
    expect_refusal("string.method = f; (''):method()",
                   "calling 'method' on bad self (table expected, got string)");
    EXPECT_RESULTS("string.method = nil package.loaded.module, f = {g = f} "
                   "return pcall(package.loaded.module.g, {})",
                   "false 'bad argument #2 to 'module.g' (value expected)'");
    EXPECT_RESULTS("local g = package.loaded.module.g package.loaded.module = nil "
                   "return pcall(g, {})",
                   "false 'bad argument #2 to '?' (value expected)'");
}

static int new_point(lua_State *thread) {
    *(int *)lua_newuserdatauv(thread, sizeof(int), 0) = 7;
    luaL_setmetatable(thread, "Point");
    return 1;
}

static int read_point(lua_State *thread) {
    const int *point = luaL_checkudata(thread, 1, "Point");
    ck_assert(point == luaL_testudata(thread, -1, "Point") && !luaL_testudata(thread, 1, "Other"));
    lua_pushinteger(thread, *point);
    return lua_gettop(thread);
}

TEST(userdata_is_checked_by_its_metatable) {
    ck_assert_int_eq(luaL_newmetatable(state, "Point"), 1);
    ck_assert_int_eq(luaL_newmetatable(state, "Point"), 0);
    luaL_getmetatable(state, "Point");
    ck_assert(lua_rawequal(state, 1, 2) && lua_rawequal(state, 1, 3));
    lua_getfield(state, 1, "__name");
    EXPECT_TAKEN("table table table 'Point'");
    lua_register(state, "new", new_point);
    lua_register(state, "f", read_point);
    EXPECT_RESULTS("return f(new())", "userdata 7");
    expect_refusal("f(io.stdin)", "bad argument #1 to 'f' (Point expected, got FILE*)");
    expect_refusal("f(setmetatable({}, getmetatable(new())))",
                   "bad argument #1 to 'f' (Point expected, got Point)");
}

static int raise_code(lua_State *thread) {
    return luaL_error(thread, "%s %d", "code", 7);
}

static int where(lua_State *thread) {
    luaL_where(thread, (int)lua_tointeger(thread, 1));
    return 1;
}

TEST(errors_say_where_the_caller_is) {
    lua_register(state, "fail", raise_code);
    lua_register(state, "where", where);
    expect_refusal("fail()", "code 7");
    EXPECT_RESULTS("return pcall(fail)", "false 'code 7'");
    EXPECT_RESULTS("local function inner() return where(0), where(1), where(2), (where(9)) end\n"
                   "local a, b, c, d = inner() return a, b, c, d",
                   "'' 'test:1: ' 'test:2: ' ''");
}

TEST(traceback_lists_the_frames_of_any_thread) {
    lua_State *coroutine = new_coroutine("local function inner() coroutine.yield() end\n"
                                         "local function middle() return inner() end\n"
                                         "function outer() middle() end\n"
                                         "outer()");
    EXPECT_RESUME(coroutine, 0, LUA_YIELD, "");
    luaL_traceback(state, coroutine, "message", 0);
    EXPECT_TAKEN("'message\nstack traceback:\n"
                 "\t[C]: in function 'coroutine.yield'\n"
                 "\ttest:1: in function <test:1>\n"
                 "\t(...tail calls...)\n"
                 "\ttest:3: in function 'outer'\n"
                 "\ttest:4: in main chunk'");
    luaL_traceback(state, coroutine, NULL, 3);
    luaL_traceback(state, state, NULL, 0);
    EXPECT_TAKEN("'stack traceback:\n\ttest:4: in main chunk' 'stack traceback:'");
}

TEST(fileresult_reports_errno) {
    ck_assert_int_eq(luaL_fileresult(state, 1, "name"), 1);
    errno = ENOENT;
    ck_assert_int_eq(luaL_fileresult(state, 0, "name"), 3);
    errno = EACCES;
    luaL_fileresult(state, 0, NULL);
    EXPECT_STACK("true nil 'name: No such file or directory' 2 nil 'Permission denied' 13");
}

TEST(execresult_decodes_a_wait_status) {
    const int statuses[] = {0, W_EXITCODE(3, 0), W_EXITCODE(0, SIGKILL), -1};
    for (int index = 0; index < 4; index++) {
        errno = statuses[index] == -1 ? ECHILD : 0;
        ck_assert_int_eq(luaL_execresult(state, statuses[index]), 3);
    }
    EXPECT_STACK("true 'exit' 0 nil 'exit' 3 nil 'signal' 9 nil 'No child processes' 10");
}

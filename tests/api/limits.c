/* Endless recursion, deep nesting and runaway patterns end in a Lua error, and the state lives on.
 */
#include "support.h"

static void expect_error(const char *code, const char *part_of_message) {
    ck_assert_msg(luaL_dostring(state, code), "no error from: %s", code);
    const char *message = lua_tostring(state, -1);
    ck_assert_msg(message != NULL && strstr(message, part_of_message), "%.200s\nfrom: %s", message,
                  code);
    lua_settop(state, 0);
}

TEST(endless_recursion_overflows_each_time) {
    expect_error("local function f() return 1 + f() end f()", "stack overflow");
    expect_error("local function f(...) return 1 + f(1, ...) end f()", "stack overflow");
    expect_error("coroutine.wrap(function() local function f() f() end f() end)()",
                 "stack overflow");
    expect_error("local function f() return 1 + f() end f()", "stack overflow");
}

TEST(a_handler_can_run_after_an_overflow_but_not_overflow_again) {
    run("function endless() return 1 + endless() end");
    EXPECT_RESULTS("return xpcall(endless, function() return ('ok'):upper() end)", "false 'OK'");
    run("return endless, endless");
    ck_assert_int_eq(lua_pcall(state, 0, 0, 1), LUA_ERRERR);
}

TEST(recursion_through_the_library_overflows) {
    static const char *const BODIES[] = {
        "assert(pcall(f))",         "assert(xpcall(f, tostring))",
        "coroutine.wrap(f)()",      "assert(coroutine.resume(coroutine.create(f)))",
        "string.gsub('a', '.', f)", "string.format('%s', setmetatable({}, {__tostring = f}))",
        "table.sort({1, 2}, f)",    "table.concat(setmetatable({}, {__index = f}), '', 1, 1)",
        "assert(load(f))",          "package.preload.again = f require('again')",
    };
    for (size_t index = 0; index < sizeof BODIES / sizeof *BODIES; index++) {
        expect_error(lua_pushfstring(state, "local function f() %s end f()", BODIES[index]),
                     "stack overflow");
    }
}

TEST(recursion_through_metamethods_overflows) {
    static const char *const USES[] = {
        "local _ = o.x", "o.x = 1",         "local _ = o + 1",  "local _ = #o",
        "o()",           "local _ = o < 1", "local _ = o .. 1",
    };
    run("meta = {} o = setmetatable({}, meta)"
        "function set_all(f) for name in ('index newindex add len call lt concat')"
        "  :gmatch('%a+') do meta['__' .. name] = f end end");
    for (size_t index = 0; index < sizeof USES / sizeof *USES; index++) {
        expect_error(
            lua_pushfstring(state, "local function f() %s end set_all(f) f()", USES[index]),
            "stack overflow");
    }
    expect_error("set_all(o) return o.x", "'__index' chain too long; possible loop");
    expect_error("set_all(o) o.x = 1", "'__newindex' chain too long; possible loop");
}

TEST(deep_nesting_is_refused_by_the_compiler) {
    static const char *const PIECES[][2] = {
        {"return ", "("},    {"return ", "{"},  {"return ", "-  "}, {"return ", "a .. "},
        {"return ", "a ^ "}, {"return ", "f("}, {"return ", "a["},  {"", "do "},
        {"", "if a then "},  {"", "repeat "},   {"", "a, "},        {"", "return function() "},
    };
    for (size_t index = 0; index < sizeof PIECES / sizeof *PIECES; index++) {
        run(lua_pushfstring(state, "return load('%s' .. ('%s'):rep(200000))", PIECES[index][0],
                            PIECES[index][1]));
        const char *message = lua_tostring(state, 3);
        ck_assert_msg(strstr(message, "overflow") || strstr(message, "too many"), "%s", message);
        lua_settop(state, 0);
    }
}

TEST(long_flat_code_is_accepted) {
    EXPECT_RESULTS("return load('local a = 1 return a' .. (' + a'):rep(50000))()", "50001");
    EXPECT_RESULTS("return load('local a = {} a.a = a return a' .. ('.a'):rep(50000))()", "table");
}

TEST(runaway_patterns_are_refused) {
    expect_error("string.match(('a'):rep(300000), ('a?'):rep(300000))", "pattern too complex");
    expect_error("string.match(('a'):rep(300000), ('.-'):rep(300000) .. 'b')", "too complex");
    expect_error("string.match('a', ('('):rep(1000))", "too many captures");
    EXPECT_RESULTS("return #(('('):rep(300000) .. (')'):rep(300000)):match('%b()')", "600000");
}

TEST(too_many_values_are_refused) {
    expect_error("table.unpack({}, 1, 2000000)", "too many results to unpack");
    expect_error("string.byte(('x'):rep(2000000), 1, -1)", "string slice too long");
    expect_error("string.rep('xx', math.maxinteger)", "resulting string too large");
}

TEST(deep_data_is_collected_without_recursion) {
    EXPECT_RESULTS("local list, chain, meta "
                   "for _ = 1, 100000 do"
                   "  local previous = chain"
                   "  list, chain, meta = {list}, function() return previous end,"
                   "    setmetatable({}, meta)"
                   "end collectgarbage() return type(chain())",
                   "'function'");
}

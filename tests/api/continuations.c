/* Yielding across C functions, with lua_yieldk, lua_callk and lua_pcallk. */
#include "support.h"

static const lua_KContext CONTEXT = (lua_KContext)1 << 40;
static const lua_KContext NO_CONTINUATION = -1;

/* Returns the whole stack, the status, and whether it runs as a continuation. */
static int finish(lua_State *thread, int status, lua_KContext context) {
    ck_assert(context == CONTEXT || context == NO_CONTINUATION);
    lua_pushinteger(thread, status);
    lua_pushstring(thread, context == CONTEXT ? "continued" : "direct");
    return lua_gettop(thread);
}

static int yield_last(lua_State *thread) {
    return lua_yieldk(thread, 1, CONTEXT, finish);
}

static int yield_plainly(lua_State *thread) {
    return lua_yield(thread, 1);
}

/* These three take a value to keep or a handler, then a function and its arguments. */
static int call_continued(lua_State *thread) {
    lua_callk(thread, lua_gettop(thread) - 2, 2, CONTEXT, finish);
    return finish(thread, LUA_OK, NO_CONTINUATION);
}

static int pcall_continued(lua_State *thread) {
    int handler = lua_isfunction(thread, 1);
    int status = lua_pcallk(thread, lua_gettop(thread) - 2, LUA_MULTRET, handler, CONTEXT, finish);
    return finish(thread, status, NO_CONTINUATION);
}

static int call_plainly(lua_State *thread) {
    lua_call(thread, lua_gettop(thread) - 2, 0);
    return 0;
}

static int pcall_plainly(lua_State *thread) {
    return finish(thread, lua_pcall(thread, lua_gettop(thread) - 1, 0, 0), NO_CONTINUATION);
}

static int fail_late(lua_State *thread, int status, lua_KContext context) {
    (void)context;
    return luaL_error(thread, "after status %d", status);
}

static int pcall_then_fail(lua_State *thread) {
    return fail_late(thread, lua_pcallk(thread, 0, 0, 0, 0, fail_late), 0);
}

static int count_down(lua_State *thread, int status, lua_KContext remaining) {
    (void)status;
    if (remaining == 0) {
        return lua_gettop(thread);
    }
    lua_pushinteger(thread, remaining);
    return lua_yieldk(thread, 1, remaining - 1, count_down);
}

static int count_down_from_two(lua_State *thread) {
    return count_down(thread, LUA_OK, 2);
}

static lua_State *start(const char *code) {
    lua_register(state, "yieldk", yield_last);
    lua_register(state, "yield", yield_plainly);
    lua_register(state, "callk", call_continued);
    lua_register(state, "pcallk", pcall_continued);
    lua_register(state, "call", call_plainly);
    lua_register(state, "plain_pcall", pcall_plainly);
    lua_register(state, "pcall_then_fail", pcall_then_fail);
    lua_register(state, "count_down", count_down_from_two);
    return new_coroutine(code);
}

/* The coroutine yields 'out', is resumed with 'in', and returns `expected`. */
static void expect_round_trip(const char *code, const char *expected) {
    lua_State *coroutine = start(code);
    EXPECT_RESUME(coroutine, 0, LUA_YIELD, "'out'");
    lua_gc(state, LUA_GCCOLLECT);
    lua_pushliteral(coroutine, "in");
    EXPECT_RESUME(coroutine, 1, LUA_OK, expected);
}

TEST(yield_returns_the_values_of_resume) {
    expect_round_trip("return yield('dropped', 'out')", "'in'");
    expect_round_trip("local a, b = yield('out') return a, b", "'in' nil");
}

TEST(yieldk_continues_with_its_own_stack) {
    expect_round_trip("return yieldk('kept', 'out')", "'kept' 'in' 1 'continued'");
}

TEST(a_continuation_can_yield_again) {
    lua_State *coroutine = start("return count_down()");
    EXPECT_RESUME(coroutine, 0, LUA_YIELD, "2");
    lua_pushliteral(coroutine, "a");
    EXPECT_RESUME(coroutine, 1, LUA_YIELD, "1");
    lua_pushliteral(coroutine, "b");
    EXPECT_RESUME(coroutine, 1, LUA_OK, "'a' 'b'");
}

TEST(callk_continues_only_after_a_yield) {
    EXPECT_RESUME(start("return callk('kept', math.abs, -1)"), 0, LUA_OK,
                  "'kept' 1 nil 0 'direct'");
    expect_round_trip("return callk('kept', yield, 'out')", "'kept' 'in' nil 1 'continued'");
    expect_round_trip("return callk('kept', function() return 1, yield('out'), 3 end)",
                      "'kept' 1 'in' 1 'continued'");
}

TEST(continuations_nest) {
    expect_round_trip("return pcallk('a', pcallk, 'b', yieldk, 'c', 'out')",
                      "'a' 'b' 'c' 'in' 1 'continued' 1 'continued' 1 'continued'");
}

TEST(pcallk_catches_an_error_after_a_yield) {
    expect_round_trip("return pcallk('kept', function() error(yield('out'), 0) end)",
                      "'kept' 'in' 2 'continued'");
    expect_round_trip("return pcallk(string.upper, function() error(yield('out'), 0) end)",
                      "function 'IN' 2 'continued'");
    expect_round_trip("return pcallk('kept', callk, 'lost', function() error(yield('out'), 0) end)",
                      "'kept' 'in' 2 'continued'");
}

TEST(pcallk_catches_an_error_without_a_yield) {
    /* The manual allows either path here. */
    EXPECT_RESUME(start("local a, b, c = pcallk('kept', error, 'early') return a, b, c"), 0, LUA_OK,
                  "'kept' 'early' 2");
    EXPECT_RESULTS("return pcallk('kept', error, 'early')", "'kept' 'early' 2 'direct'");
}

TEST(pcallk_lets_variables_yield_as_they_close) {
    expect_round_trip(
        "return pcallk('kept', function()"
        "  local _ <close> = setmetatable({}, {__close = function() yield('out') end})"
        "  error('failed', 0) end)",
        "'kept' 'failed' 2 'continued'");
}

TEST(a_continuation_is_outside_its_own_protection) {
    expect_round_trip("return pcall(pcall_then_fail, function() yield('out') end)",
                      "false 'after status 1'");
    expect_round_trip("return pcall(pcall_then_fail, function() yield('out') error() end)",
                      "false 'after status 2'");
}

TEST(the_handler_is_dropped_when_pcallk_ends) {
    lua_State *coroutine = start("pcallk(string.upper, yield, 'out') error('plain', 0)");
    EXPECT_RESUME(coroutine, 0, LUA_YIELD, "'out'");
    EXPECT_RESUME(coroutine, 0, LUA_ERRRUN, "'plain'");
}

TEST(a_call_without_a_continuation_cannot_be_crossed) {
    EXPECT_RESUME(start("call(0, callk, 0, yield, 1)"), 0, LUA_ERRRUN,
                  "'attempt to yield across a C-call boundary'");
    expect_round_trip("local problem = plain_pcall(yield, 1) return problem, yield('out')",
                      "'attempt to yield across a C-call boundary' 'in'");
    EXPECT_RESULTS("return pcall(yieldk, 1)", "false 'attempt to yield from outside a coroutine'");
}

TEST(c_metamethods_and_iterators_can_yield) {
    expect_round_trip("return setmetatable({}, {__index = yield}).out", "'in'");
    expect_round_trip("return 'x' .. (setmetatable({}, {__add = yield}) + 'out')", "'xin'");
    expect_round_trip("for value in yield, nil, 'out' do return value end", "'in'");
}

static int is_yieldable(lua_State *thread) {
    lua_pushboolean(thread, lua_isyieldable(thread));
    lua_setglobal(thread, "answer");
    return 0;
}

TEST(isyieldable_looks_at_the_calls_below) {
    lua_register(state, "ask", is_yieldable);
    EXPECT_RESUME(start("callk(0, ask) return answer"), 0, LUA_OK, "true");
    EXPECT_RESUME(start("call(0, ask) return answer"), 0, LUA_OK, "false");
    EXPECT_RESULTS("callk(0, ask) return answer", "false");
    ck_assert(!lua_isyieldable(state) && lua_isyieldable(start("")));
}

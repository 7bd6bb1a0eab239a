/* Moving values on the stack, its size, and to-be-closed slots. */
#include "support.h"

TEST(settop_fills_with_nil_and_drops) {
    ck_assert_int_eq(lua_gettop(state), 0);
    run("return 1, 2, 3");
    lua_settop(state, 1);
    lua_settop(state, 3);
    EXPECT_STACK("1 nil nil");
    lua_settop(state, -2);
    EXPECT_STACK("1 nil");
    lua_pop(state, 2);
    EXPECT_STACK("");
}

TEST(absindex_leaves_positive_and_pseudo_indices) {
    run("return 1, 2, 3");
    ck_assert_int_eq(lua_absindex(state, -1), 3);
    ck_assert_int_eq(lua_absindex(state, -3), 1);
    ck_assert_int_eq(lua_absindex(state, 7), 7);
    ck_assert_int_eq(lua_absindex(state, LUA_REGISTRYINDEX), LUA_REGISTRYINDEX);
    ck_assert_int_eq(lua_absindex(state, lua_upvalueindex(2)), lua_upvalueindex(2));
}

TEST(rotate_goes_both_ways) {
    run("return 1, 2, 3, 4, 5");
    lua_rotate(state, 2, 1);
    EXPECT_STACK("1 5 2 3 4");
    lua_rotate(state, -4, -1);
    EXPECT_STACK("1 2 3 4 5");
    lua_rotate(state, 1, 3);
    EXPECT_STACK("3 4 5 1 2");
    lua_rotate(state, 1, -2);
    EXPECT_STACK("5 1 2 3 4");
    lua_rotate(state, 1, 0);
    lua_rotate(state, 1, 5);
    lua_rotate(state, 1, -5);
    lua_rotate(state, -1, 1);
    EXPECT_STACK("5 1 2 3 4");
}

TEST(values_are_copied_and_moved) {
    run("return 1, 2, 3");
    lua_pushvalue(state, -3);
    lua_copy(state, 2, -2);
    EXPECT_STACK("1 2 2 1");
    lua_insert(state, 2);
    EXPECT_STACK("1 1 2 2");
    lua_remove(state, 1);
    EXPECT_STACK("1 2 2");
    lua_replace(state, 1);
    EXPECT_STACK("2 2");
}

TEST(xmove_keeps_the_order) {
    lua_State *other = lua_newthread(state);
    run("return 1, 2, 3");
    lua_xmove(state, other, 2);
    lua_xmove(state, other, 0);
    lua_xmove(state, state, 1);
    EXPECT_STACK("thread 1");
    ck_assert_str_eq(show_stack(other), "2 3");
}

static int count_to(lua_State *thread) {
    int count = (int)lua_tointeger(thread, 1);
    luaL_checkstack(thread, count, "counting");
    lua_gc(thread,
           LUA_GCCOLLECT); /* A collection may shrink the stack, but not what was promised. */
    for (int number = 1; number <= count; number++) {
        lua_pushinteger(thread, number);
    }
    return count;
}

TEST(checkstack_makes_room) {
    lua_register(state, "count_to", count_to);
    EXPECT_RESULTS("return select(-1, count_to(200000))", "200000");
    EXPECT_RESULTS("return coroutine.wrap(function() return select('#', count_to(5000)) end)()",
                   "5000");
}

TEST(checkstack_refuses_beyond_the_limit) {
    lua_pushinteger(state, 7);
    ck_assert(lua_checkstack(state, 0));
    ck_assert(!lua_checkstack(state, LUAI_MAXSTACK));
    ck_assert(!lua_checkstack(state, INT_MAX));
    ck_assert(lua_checkstack(state, LUAI_MAXSTACK - 1000));
    EXPECT_TAKEN("7");
    lua_register(state, "count_to", count_to);
    EXPECT_RESULTS("return pcall(count_to, 2000000)", "false 'stack overflow (counting)'");
}

static int fill_free_slots(lua_State *thread) {
    for (int slot = 0; slot < LUA_MINSTACK; slot++) {
        lua_pushinteger(thread, 1);
    }
    return LUA_MINSTACK;
}

TEST(a_function_starts_with_free_slots_at_any_depth) {
    lua_register(state, "fill", fill_free_slots);
    EXPECT_RESULTS("local function down(depth)"
                   "  return depth == 0 and 0 or select('#', fill()) + down(depth - 1)"
                   "end return down(300)",
                   "6000");
}

/* closable(name) makes a value that adds its name, and any error, to the global `closed`. */
static void define_closable(void) {
    run("closed = ''"
        "function closable(name) return setmetatable({}, {__close = function(_, problem)"
        "  closed = closed .. name .. (problem and ':' .. problem or '') .. ' '"
        "  if name == 'bad' then error('from close', 0) end"
        "  if name == 'slow' then coroutine.yield('closing') end "
        "end}) end");
}

static void mark_all(lua_State *thread) {
    for (int index = 1; index <= lua_gettop(thread); index++) {
        lua_toclose(thread, index);
    }
}

TEST(settop_closes_slots_in_reverse) {
    define_closable();
    run("return closable('a'), nil, false, closable('b'), closable('c')");
    mark_all(state);
    lua_pop(state, 1);
    lua_getglobal(state, "closed");
    EXPECT_TAKEN("table nil false table 'c '");
    EXPECT_RESULTS("return closed", "'c b a '");
}

TEST(closeslot_closes_once_and_leaves_nil) {
    define_closable();
    run("return closable('a'), closable('b')");
    mark_all(state);
    lua_pushinteger(state, 7);
    lua_closeslot(state, 2);
    EXPECT_STACK("table nil 7");
    lua_closeslot(state, -3);
    EXPECT_TAKEN("nil nil 7");
    EXPECT_RESULTS("return closed", "'b a '");
}

static int close_on_return(lua_State *thread) {
    mark_all(thread);
    lua_pushinteger(thread, 1);
    lua_pushinteger(thread, 2);
    return 2;
}

static int close_on_error(lua_State *thread) {
    mark_all(thread);
    return luaL_error(thread, "failed");
}

TEST(returning_closes_slots_and_keeps_the_results) {
    define_closable();
    lua_register(state, "use", close_on_return);
    EXPECT_RESULTS("return use(closable('a'), closable('b'))", "1 2");
    EXPECT_RESULTS("local first = use(closable('c')) return first, closed", "1 'b a c '");
    EXPECT_RESULTS("return pcall(use, closable('bad'))", "false 'from close'");
    EXPECT_RESULTS("return pcall(use, {})",
                   "false 'variable '(C temporary)' got a non-closable value'");
}

TEST(an_error_reaches_each_closed_slot) {
    define_closable();
    lua_register(state, "use", close_on_error);
    EXPECT_RESULTS("return pcall(use, closable('a'), closable('bad'))", "false 'from close'");
    EXPECT_RESULTS("return closed", "'bad:failed a:from close '");
}

TEST(closing_on_return_can_yield) {
    define_closable();
    lua_register(state, "use", close_on_return);
    lua_State *coroutine = new_coroutine("return use(closable('a'), closable('slow'))");
    EXPECT_RESUME(coroutine, 0, LUA_YIELD, "'closing'");
    EXPECT_RESUME(coroutine, 0, LUA_OK, "1 2");
    EXPECT_RESULTS("return closed", "'slow a '");
}

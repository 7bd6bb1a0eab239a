/* Frames, locals and upvalues, through the debug interface. */
#include "support.h"

static lua_Debug seen;

/* look(level) fills `seen`, and returns the function at that level. */
static int look(lua_State *thread) {
    if (!lua_getstack(thread, (int)lua_tointeger(thread, 1), &seen)) {
        return 0;
    }
    ck_assert(lua_getinfo(thread, "nSlutf", &seen));
    lua_pushstring(thread, seen.namewhat);
    lua_pushstring(thread, seen.name);
    return 3;
}

TEST(getstack_knows_where_the_stack_ends) {
    lua_register(state, "look", look);
    ck_assert(!lua_getstack(state, 0, &seen));
    EXPECT_RESULTS("return #{look(-1)}, #{look(0)} > 0, #{look(1)} > 0, #{look(2)}",
                   "0 true true 0");
}

TEST(getinfo_describes_a_lua_frame) {
    lua_register(state, "look", look);
    run("local kept\n"
        "local function inner(a, b, ...)\n"
        "  kept = look(1)\n"
        "end\n"
        "inner() return inner");
    ck_assert_str_eq(seen.what, "Lua");
    ck_assert_str_eq(seen.source, "=test");
    ck_assert_str_eq(seen.short_src, "test");
    ck_assert(seen.linedefined == 2 && seen.currentline == 3 && seen.lastlinedefined == 4);
    ck_assert(seen.srclen == 5 && seen.nups == 2 && seen.nparams == 2);
    ck_assert(seen.isvararg && !seen.istailcall);
}

TEST(getinfo_describes_c_and_main_frames) {
    lua_register(state, "look", look);
    run("look(0)");
    ck_assert_str_eq(seen.what, "C");
    ck_assert_str_eq(seen.short_src, "[C]");
    ck_assert(seen.currentline == -1 && seen.linedefined == -1 && seen.lastlinedefined == -1);
    ck_assert(seen.isvararg && seen.nparams == 0 && seen.nups == 0);
    run("look(1)");
    ck_assert_str_eq(seen.what, "main");
    ck_assert(seen.linedefined == 0 && seen.isvararg && seen.nups == 1);
}

TEST(getinfo_names_a_function_by_its_call) {
    lua_register(state, "look", look);
    run("function name() return select(2, look(1)) end object = {name = name}");
    EXPECT_RESULTS("local a, b = name() return a, b", "'global' 'name'");
    EXPECT_RESULTS("local own = name local a, b = own() return a, b", "'local' 'own'");
    EXPECT_RESULTS("local a, b = object.name() return a, b", "'field' 'name'");
    EXPECT_RESULTS("local a, b = object:name() return a, b", "'method' 'name'");
    EXPECT_RESULTS("for a, b in name do return a, b end", "'for iterator' 'for iterator'");
    EXPECT_RESULTS("return setmetatable({}, {__index = name}).x", "'metamethod'");
    EXPECT_RESULTS("return name()", "'' nil");
    ck_assert(seen.istailcall);
}

TEST(getinfo_takes_a_function_from_the_stack) {
    run("return function()\n local a\n\n return a\n end");
    ck_assert(lua_getinfo(state, ">SlnLf", &seen));
    ck_assert(seen.linedefined == 1 && seen.currentline == -1 && seen.name == NULL);
    EXPECT_STACK("function table");
    lua_setglobal(state, "lines");
    EXPECT_RESULTS("return lines[1], lines[2], lines[3], lines[4]", "function nil true nil true");
    lua_pushcfunction(state, look);
    ck_assert(lua_getinfo(state, ">L", &seen));
    EXPECT_TAKEN("nil");
    lua_pushcfunction(state, look);
    ck_assert(!lua_getinfo(state, ">X", &seen));
}

TEST(long_chunk_names_are_shortened) {
    run("local name = ('x'):rep(99) .. 'end' "
        "return load('', '@' .. name), load('', '=' .. name), load('', name)");
    for (int index = 3; index >= 1; index--) {
        lua_getinfo(state, ">S", &seen);
        lua_pushstring(state, seen.short_src);
        lua_rawseti(state, LUA_REGISTRYINDEX, 100 + index);
    }
    EXPECT_RESULTS("local names = debug.getregistry() return (names[101]:gsub('x+', string.len)),"
                   "  (names[102]:gsub('x+', string.len)), (names[103]:gsub('x+', string.len))",
                   "'...53end' '59' '[string \"45...\"]'");
}

TEST(locals_and_varargs_are_read_and_written) {
    lua_State *coroutine = new_coroutine("local a, b = 1, 2 do local gone end coroutine.yield()"
                                         "return a, b, ...");
    lua_pushliteral(coroutine, "extra");
    EXPECT_RESUME(coroutine, 1, LUA_YIELD, "");
    ck_assert(lua_getstack(coroutine, 1, &seen));
    ck_assert_str_eq(lua_getlocal(coroutine, &seen, 2), "b");
    ck_assert_str_eq(lua_getlocal(coroutine, &seen, -1), "(vararg)");
    ck_assert(!lua_getlocal(coroutine, &seen, 0) && !lua_getlocal(coroutine, &seen, -2));
    ck_assert(!lua_getlocal(coroutine, &seen, 50) && !lua_setlocal(coroutine, &seen, 50));
    ck_assert_str_eq(show_stack(coroutine), "2 'extra'");
    ck_assert_str_eq(lua_setlocal(coroutine, &seen, 1), "a");
    ck_assert_str_eq(lua_setlocal(coroutine, &seen, -1), "(vararg)");
    EXPECT_RESUME(coroutine, 0, LUA_OK, "'extra' 2 2");
}

static int read_after_growth(lua_State *thread) {
    lua_Debug own;
    ck_assert(lua_getstack(thread, 0, &own) && lua_getstack(thread, 1, &seen));
    run("local function down(n) return n > 0 and down(n - 1) or nil end down(500)");
    lua_gc(thread, LUA_GCCOLLECT);
    lua_pushstring(thread, lua_getlocal(thread, &seen, 1));
    lua_pushstring(thread, lua_getlocal(thread, &own, 1));
    return 4;
}

TEST(a_frame_record_survives_a_move_of_the_stack) {
    lua_register(state, "read", read_after_growth);
    EXPECT_RESULTS("local clue = 42 return read('argument')",
                   "42 'clue' 'argument' '(C temporary)'");
}

TEST(getlocal_names_the_parameters_of_a_function) {
    run("return print, function(first, second) local third end");
    ck_assert_str_eq(lua_getlocal(state, NULL, 2), "second");
    ck_assert_ptr_null(lua_getlocal(state, NULL, 3));
    EXPECT_STACK("function function");
    lua_pop(state, 1);
    ck_assert_ptr_null(lua_getlocal(state, NULL, 1));
}

TEST(upvalues_are_read_and_written) {
    run("local k, n = 1, 2 return function() n = n + k return n end, 10");
    ck_assert_ptr_null(lua_setupvalue(state, 1, 3));
    ck_assert_str_eq(lua_setupvalue(state, -2, 1), "n");
    ck_assert(!lua_getupvalue(state, 1, 0) && !lua_getupvalue(state, 1, 3));
    ck_assert_str_eq(lua_getupvalue(state, 1, 2), "k");
    ck_assert_ptr_null(lua_getupvalue(state, 2, 1));
    lua_pushcclosure(state, look, 1);
    lua_pushinteger(state, 5);
    ck_assert_str_eq(lua_setupvalue(state, 2, 1), "");
    ck_assert_str_eq(lua_getupvalue(state, 2, 1), "");
    lua_pushvalue(state, 1);
    lua_call(state, 0, 1);
    EXPECT_STACK("function function 5 11");
}

TEST(upvalueid_shows_sharing_and_upvaluejoin_makes_it) {
    run("local a, b = 'a', 'b' "
        "return function() return a end, function() return b, a end, print, 1, 2");
    lua_pushcclosure(state, look, 2);
    ck_assert_ptr_eq(lua_upvalueid(state, 1, 1), lua_upvalueid(state, 2, 2));
    ck_assert_ptr_ne(lua_upvalueid(state, 1, 1), lua_upvalueid(state, 2, 1));
    ck_assert(!lua_upvalueid(state, 1, 2) && !lua_upvalueid(state, 3, 1));
    ck_assert(lua_upvalueid(state, 4, 1) != lua_upvalueid(state, 4, 2));
    ck_assert_ptr_null(lua_upvalueid(state, 4, 3));
    lua_upvaluejoin(state, 1, 1, -3, 1);
    ck_assert_ptr_eq(lua_upvalueid(state, 1, 1), lua_upvalueid(state, 2, 1));
    lua_settop(state, 1);
    lua_gc(state, LUA_GCCOLLECT);
    lua_call(state, 0, 1);
    EXPECT_STACK("'b'");
}

TEST(an_upvalue_keeps_its_id_when_it_closes) {
    lua_State *coroutine = new_coroutine("local a function read() return a end coroutine.yield()");
    EXPECT_RESUME(coroutine, 0, LUA_YIELD, "");
    lua_getglobal(state, "read");
    void *while_open = lua_upvalueid(state, 1, 1);
    EXPECT_RESUME(coroutine, 0, LUA_OK, "");
    ck_assert_ptr_eq(lua_upvalueid(state, 1, 1), while_open);
}

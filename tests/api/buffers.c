/* luaL_Buffer, and the string helpers built on it. */
#include "support.h"

/* The result is alone above 'below', and equals what `code` returns. */
static void expect_result(const char *code) {
    ck_assert_int_eq(lua_gettop(state), 2);
    ck_assert_str_eq(lua_tostring(state, 1), "below");
    run(code);
    ck_assert_msg(lua_rawequal(state, 2, 3), "differs from: %s", code);
    lua_settop(state, 1);
}

TEST(pieces_of_every_kind_are_joined) {
    luaL_Buffer buffer;
    lua_pushliteral(state, "below");
    luaL_buffinit(state, &buffer);
    luaL_addchar(&buffer, 'a');
    luaL_addstring(&buffer, "bc");
    luaL_addlstring(&buffer, "\0de", 2);
    luaL_addlstring(&buffer, NULL, 0);
    lua_pushnumber(state, 1.5);
    luaL_addvalue(&buffer);
    luaL_addgsub(&buffer, "x.y.", ".", "::");
    luaL_buffsub(&buffer, 1);
    ck_assert(luaL_bufflen(&buffer) == 13 && luaL_buffaddr(&buffer)[1] == 'b');
    luaL_pushresult(&buffer);
    expect_result("return 'abc\\0d1.5x::y:'");
    luaL_buffinit(state, &buffer);
    luaL_pushresult(&buffer);
    expect_result("return ''");
}

TEST(a_buffer_grows_through_collections) {
    luaL_Buffer buffer;
    lua_pushliteral(state, "below");
    luaL_buffinit(state, &buffer);
    for (int count = 0; count < 50000; count++) {
        luaL_addchar(&buffer, 'x');
        if (count % 5000 == 0) {
            lua_gc(state, LUA_GCCOLLECT);
        }
    }
    luaL_pushresult(&buffer);
    expect_result("return ('x'):rep(50000)");
}

TEST(addvalue_grows_the_buffer_under_the_value) {
    luaL_Buffer buffer;
    lua_pushliteral(state, "below");
    luaL_buffinit(state, &buffer);
    for (int count = 0; count < 4; count++) {
        run("return ('y'):rep(3000)");
        luaL_addvalue(&buffer);
    }
    luaL_pushresult(&buffer);
    expect_result("return ('y'):rep(12000)");
}

TEST(space_is_reserved_and_filled_directly) {
    luaL_Buffer buffer;
    lua_pushliteral(state, "below");
    memset(luaL_buffinitsize(state, &buffer, 5000), 'a', 5000);
    luaL_addsize(&buffer, 4000);
    memset(luaL_prepbuffer(&buffer), 'b', LUAL_BUFFERSIZE);
    luaL_addsize(&buffer, 1);
    memset(luaL_prepbuffsize(&buffer, 90000), 'c', 90000);
    luaL_pushresultsize(&buffer, 2);
    expect_result("return ('a'):rep(4000) .. 'bcc'");
}

static int reserve_too_much(lua_State *thread) {
    luaL_Buffer buffer;
    luaL_buffinitsize(thread, &buffer, 5000);
    luaL_addchar(&buffer, 'x');
    luaL_prepbuffsize(&buffer, (size_t)-1);
    return 0;
}

TEST(an_error_frees_the_buffer) {
    lua_register(state, "reserve", reserve_too_much);
    EXPECT_RESULTS("return pcall(reserve)", "false 'buffer too large'");
}

TEST(gsub_replaces_plain_text) {
    ck_assert_str_eq(luaL_gsub(state, "a%b%%", "%", "<%>"), "a<%>b<%><%>");
    luaL_gsub(state, "aaa", "aa", "");
    luaL_gsub(state, "none", "x", "y");
    EXPECT_STACK("'a<%>b<%><%>' 'a' 'none'");
}

static int to_text(lua_State *thread) {
    size_t length = 0;
    const char *text = luaL_tolstring(thread, -1, &length);
    ck_assert(text == lua_tostring(thread, 2) && length == lua_rawlen(thread, 2));
    return lua_gettop(thread);
}

TEST(tolstring_pushes_a_copy_of_any_value) {
    lua_register(state, "text", to_text);
    EXPECT_RESULTS("return text(1)", "1 '1'");
    EXPECT_RESULTS("return text(2.0)", "2.0 '2.0'");
    EXPECT_RESULTS("return text(nil)", "nil 'nil'");
    EXPECT_RESULTS("return text(false)", "false 'false'");
    EXPECT_RESULTS("return text(setmetatable({}, {__tostring = type}))", "table 'table'");
    EXPECT_RESULTS("local named = setmetatable({}, {__name = 'Name'})"
                   "return select(2, text(named)) == ('Name: %p'):format(named)",
                   "true");
    EXPECT_RESULTS("return pcall(text, setmetatable({}, {__tostring = next}))",
                   "false ''__tostring' must return a string'");
}

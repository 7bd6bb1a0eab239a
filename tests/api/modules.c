/* What C modules are built from: libraries, references, metafields and file handles. */
#include <stdio.h>

#include "support.h"

static int upvalues(lua_State *thread) {
    lua_pushvalue(thread, lua_upvalueindex(1));
    lua_pushvalue(thread, lua_upvalueindex(2));
    return 2;
}

static const luaL_Reg FUNCTIONS[] = {{"one", upvalues}, {"later", NULL}, {"two", upvalues}, {0}};

TEST(setfuncs_gives_each_function_the_upvalues) {
    luaL_newlibtable(state, FUNCTIONS);
    run("return 'a', 'b'");
    luaL_setfuncs(state, FUNCTIONS, 2);
    lua_setglobal(state, "module");
    EXPECT_RESULTS("return module.later, module.one(), module.two()", "false 'a' 'a' 'b'");
}

static int openings;

static int open_module(lua_State *thread) {
    ck_assert_str_eq(show_stack(thread), "'module'");
    openings++;
    luaL_newlib(thread, FUNCTIONS);
    return 1;
}

TEST(requiref_opens_a_module_once) {
    luaL_requiref(state, "module", open_module, 0);
    EXPECT_RESULTS("return module, require('module').one", "table nil function");
    luaL_requiref(state, "module", open_module, 1);
    EXPECT_RESULTS("return module == package.loaded.module", "table true");
    ck_assert_int_eq(openings, 1);
}

TEST(getsubtable_makes_a_table_where_there_is_none) {
    run("return {number = 1}");
    ck_assert(!luaL_getsubtable(state, -1, "number") && luaL_getsubtable(state, -2, "number"));
    ck_assert(lua_rawequal(state, 2, 3));
    ck_assert(luaL_getsubtable(state, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE));
    run("return package.preload");
    ck_assert(lua_rawequal(state, 4, 5));
}

TEST(each_library_opens_alone) {
    static const struct {
        const char *name;
        lua_CFunction open;
        const char *member;
    } LIBRARIES[] = {
        {LUA_GNAME, luaopen_base, "pcall"},        {LUA_COLIBNAME, luaopen_coroutine, "close"},
        {LUA_DBLIBNAME, luaopen_debug, "getinfo"}, {LUA_IOLIBNAME, luaopen_io, "lines"},
        {LUA_MATHLIBNAME, luaopen_math, "random"}, {LUA_OSLIBNAME, luaopen_os, "time"},
        {LUA_STRLIBNAME, luaopen_string, "pack"},  {LUA_TABLIBNAME, luaopen_table, "move"},
        {LUA_UTF8LIBNAME, luaopen_utf8, "char"},   {LUA_LOADLIBNAME, luaopen_package, "searchpath"},
    };
    for (size_t index = 0; index < sizeof LIBRARIES / sizeof *LIBRARIES; index++) {
        lua_State *bare = luaL_newstate();
        ck_assert_int_eq(lua_getglobal(bare, LIBRARIES[index].name), LUA_TNIL);
        luaL_requiref(bare, LIBRARIES[index].name, LIBRARIES[index].open, 1);
        ck_assert_int_eq(lua_getfield(bare, -1, LIBRARIES[index].member), LUA_TFUNCTION);
        lua_close(bare);
        ck_assert_int_eq(lua_getglobal(state, LIBRARIES[index].name), LUA_TTABLE);
    }
}

TEST(references_are_unique_and_reused) {
    lua_newtable(state);
    run("return nil, 'c', 'b', 'a'");
    int first = luaL_ref(state, -5);
    int second = luaL_ref(state, 1);
    luaL_unref(state, 1, first);
    luaL_unref(state, 1, LUA_NOREF);
    luaL_unref(state, 1, LUA_REFNIL);
    ck_assert(first > 0 && second > 0 && first != second);
    ck_assert_int_eq(luaL_ref(state, 1), first);
    ck_assert_int_eq(luaL_ref(state, 1), LUA_REFNIL);
    lua_rawgeti(state, 1, first);
    lua_rawgeti(state, 1, second);
    EXPECT_STACK("table 'c' 'b'");
}

TEST(a_reference_holds_its_value_until_it_is_released) {
    run("weak = setmetatable({{}}, {__mode = 'v'}) return weak[1]");
    int reference = luaL_ref(state, LUA_REGISTRYINDEX);
    ck_assert_int_gt(reference, LUA_RIDX_LAST);
    EXPECT_RESULTS("collectgarbage() return weak[1]", "table");
    luaL_unref(state, LUA_REGISTRYINDEX, reference);
    EXPECT_RESULTS("collectgarbage() return weak[1]", "nil");
}

TEST(metafields_are_read_raw) {
    run("return {}, setmetatable({1, 2}, setmetatable({size = rawlen}, {__index = error}))");
    ck_assert_int_eq(luaL_getmetafield(state, 1, "size"), LUA_TNIL);
    ck_assert_int_eq(luaL_getmetafield(state, 2, "absent"), LUA_TNIL);
    ck_assert(!luaL_callmeta(state, 1, "size") && !luaL_callmeta(state, 2, "absent"));
    ck_assert(luaL_callmeta(state, -1, "size"));
    ck_assert_int_eq(luaL_getmetafield(state, -2, "size"), LUA_TFUNCTION);
    EXPECT_STACK("table table 2 function");
}

static int close_stream(lua_State *thread) {
    luaL_Stream *stream = luaL_checkudata(thread, 1, LUA_FILEHANDLE);
    ck_assert(stream->closef == NULL);
    fclose(stream->f);
    lua_pushliteral(thread, "closed by its maker");
    return 1;
}

TEST(a_module_can_make_and_use_file_handles) {
    char contents[] = "line\n42";
    luaL_Stream *stream = lua_newuserdatauv(state, sizeof *stream, 0);
    *stream = (luaL_Stream){fmemopen(contents, strlen(contents), "r"), close_stream};
    luaL_setmetatable(state, LUA_FILEHANDLE);
    lua_setglobal(state, "file");
    EXPECT_RESULTS("return file:read('l'), file:read('n'), file:close(), io.type(file)",
                   "'line' 42 'closed by its maker' 'closed file'");
    run("return io.stderr");
    stream = luaL_checkudata(state, 1, LUA_FILEHANDLE);
    ck_assert_ptr_eq(stream->f, stderr);
}

static int check_version(lua_State *thread) {
    luaL_checkversion_(thread, lua_tonumber(thread, 1), (size_t)lua_tointeger(thread, 2));
    return 0;
}

TEST(a_module_for_another_lua_is_refused) {
    ck_assert(lua_version(state) == 504 && lua_version(NULL) == 504);
    ck_assert_ptr_nonnull(strstr(lua_ident, "$LuaVersion: Lua 5.4."));
    lua_register(state, "check", check_version);
    EXPECT_RESULTS("return pcall(check, 504, 136)", "true");
    EXPECT_RESULTS("return pcall(check, 503, 136)",
                   "false 'version mismatch: app. needs 503.0, Lua core provides 504.0'");
    EXPECT_RESULTS("return pcall(check, 504, 68)",
                   "false 'core and library have incompatible numeric types'");
}

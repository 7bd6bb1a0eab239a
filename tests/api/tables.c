/* Fields, globals, metatables, traversal and the registry. */
#include "support.h"

TEST(reads_give_the_type_and_use_index) {
    run("return setmetatable({10, name = 'own'}, {__index = function(_, key) return {key} end})");
    ck_assert_int_eq(lua_geti(state, 1, 1), LUA_TNUMBER);
    ck_assert_int_eq(lua_geti(state, 1, LUA_MININTEGER), LUA_TTABLE);
    ck_assert_int_eq(lua_getfield(state, -3, "name"), LUA_TSTRING);
    ck_assert_int_eq(lua_getfield(state, 1, "other"), LUA_TTABLE);
    lua_pushnumber(state, 1.0);
    ck_assert_int_eq(lua_gettable(state, -6), LUA_TNUMBER);
    lua_pushnil(state);
    ck_assert_int_eq(lua_gettable(state, 1), LUA_TTABLE);
    EXPECT_TAKEN("table 10 table 'own' table 10 table");
    lua_pushliteral(state, "strings have an index");
    ck_assert_int_eq(lua_getfield(state, 1, "rep"), LUA_TFUNCTION);
}

TEST(writes_use_newindex_for_absent_keys) {
    run("log = {} object = setmetatable({10, name = 1}, {__newindex = log})"
        "return object, 'a', 'b', 'c', 'd', true, 'e'");
    lua_settable(state, -7);
    lua_setfield(state, 1, "name");
    lua_setfield(state, 1, "other");
    lua_seti(state, -3, 1);
    lua_seti(state, 1, 2);
    EXPECT_TAKEN("table");
    EXPECT_RESULTS("return object[1], object[2], object.name, log[2], log.other, log[true]",
                   "'b' nil 'd' 'a' 'c' 'e'");
}

TEST(raw_access_ignores_metamethods) {
    run("return setmetatable({}, {__index = error, __newindex = error}), 'a', 'b', 2.0, 'c'");
    lua_rawset(state, -5);
    lua_rawseti(state, 1, LUA_MAXINTEGER);
    lua_rawsetp(state, -2, &state);
    ck_assert_int_eq(lua_rawgeti(state, 1, 2), LUA_TSTRING);
    ck_assert_int_eq(lua_rawgeti(state, 1, LUA_MAXINTEGER), LUA_TSTRING);
    ck_assert_int_eq(lua_rawgeti(state, 1, 0), LUA_TNIL);
    ck_assert_int_eq(lua_rawgetp(state, 1, &state), LUA_TSTRING);
    ck_assert_int_eq(lua_rawgetp(state, 1, NULL), LUA_TNIL);
    lua_pushlightuserdata(state, &state);
    ck_assert_int_eq(lua_rawget(state, -7), LUA_TSTRING);
    EXPECT_STACK("table 'c' 'b' nil 'a' nil 'a'");
}

TEST(a_metamethod_set_from_c_takes_effect_at_once) {
    run("meta = {} object = setmetatable({}, meta)"
        "function read() return object.field end read() read()"
        "return meta, '__index', {field = 'inherited'}");
    lua_rawset(state, 1);
    run("return read(), {field = 'replaced'}");
    lua_setfield(state, 1, "__index");
    EXPECT_RESULTS("return read()", "table 'inherited' 'replaced'");
}

TEST(long_names_are_keys_like_any_other) {
    run("local key = ('k'):rep(100) return key, {[key] = 1}, 2");
    lua_setfield(state, 2, lua_tostring(state, 1));
    lua_getfield(state, 2, lua_tostring(state, 1));
    lua_pushvalue(state, 1);
    lua_rawget(state, 2);
    ck_assert(lua_tointeger(state, 3) == 2 && lua_tointeger(state, 4) == 2);
}

static int set_table(lua_State *thread) {
    lua_settable(thread, 1);
    return 0;
}

static int set_raw(lua_State *thread) {
    lua_rawset(thread, 1);
    return 0;
}

static int get_field(lua_State *thread) {
    lua_getfield(thread, 1, "name");
    return 1;
}

TEST(bad_keys_and_objects_are_errors) {
    lua_register(state, "set", set_table);
    lua_register(state, "set_raw", set_raw);
    lua_register(state, "get", get_field);
    EXPECT_RESULTS("return pcall(set, {}, nil, 1)", "false 'table index is nil'");
    EXPECT_RESULTS("return pcall(set_raw, {}, 0/0, 1)", "false 'table index is NaN'");
    EXPECT_RESULTS("return pcall(set, 1, 1, 1)", "false 'attempt to index a number value'");
    EXPECT_RESULTS("return pcall(get, nil)", "false 'attempt to index a nil value'");
}

TEST(createtable_sizes_are_only_hints) {
    lua_createtable(state, 100, 100);
    lua_pushnil(state);
    ck_assert(!lua_next(state, 1) && lua_rawlen(state, 1) == 0);
    for (int key = 1; key <= 300; key++) {
        lua_pushinteger(state, key);
        lua_rawseti(state, 1, key);
        ck_assert_uint_eq(lua_rawlen(state, 1), key);
    }
}

TEST(next_visits_each_pair_while_they_are_cleared) {
    run("local t = {} for n = 1, 30 do t[n], t['k' .. n], t[{}], t[n + 0.5] = n, n, n, n end "
        "return t");
    lua_Integer sum = 0;
    for (lua_pushnil(state); lua_next(state, -2);) {
        sum += lua_tointeger(state, -1);
        lua_copy(state, -2, -1);
        lua_pushnil(state);
        lua_rawset(state, 1);
        lua_gc(state, LUA_GCCOLLECT);
    }
    ck_assert_int_eq(sum, 1860);
    lua_pushnil(state);
    ck_assert(!lua_next(state, 1));
    EXPECT_STACK("table");
}

TEST(globals_use_metamethods) {
    run("setmetatable(_G, {__index = function(_, name) return name end,"
        "  __newindex = function(_, name, value) rawset(_G, name, value * 2) end})");
    lua_pushinteger(state, 21);
    lua_setglobal(state, "answer");
    ck_assert_int_eq(lua_getglobal(state, "answer"), LUA_TNUMBER);
    ck_assert_int_eq(lua_getglobal(state, "absent"), LUA_TSTRING);
    EXPECT_STACK("42 'absent'");
}

TEST(tables_and_userdata_have_their_own_metatables) {
    lua_newuserdatauv(state, 0, 0);
    lua_newtable(state);
    for (int index = 1; index <= 2; index++) {
        ck_assert(!lua_getmetatable(state, index));
        lua_pushglobaltable(state);
        ck_assert_int_eq(lua_setmetatable(state, index), 1);
        ck_assert(lua_getmetatable(state, index));
        ck_assert_int_eq(lua_getfield(state, -1, "print"), LUA_TFUNCTION);
    }
    lua_pushnil(state);
    lua_setmetatable(state, 1);
    ck_assert(!lua_getmetatable(state, 1));
    EXPECT_STACK("userdata table table function table function");
}

TEST(other_types_share_a_metatable) {
    lua_pushlightuserdata(state, NULL);
    run("return 1, true, nil, print, coroutine.running()");
    for (int index = 1; index <= 6; index++) {
        run("return {__index = type}");
        lua_setmetatable(state, index);
    }
    lua_pushlightuserdata(state, &state);
    lua_setglobal(state, "pointer");
    lua_settop(state, 0);
    EXPECT_RESULTS("return pointer.x, (0.5).x, (false).x, (nil).x, (load '').x,"
                   "  coroutine.create(print).x",
                   "'userdata' 'number' 'boolean' 'nil' 'function' 'thread'");
}

TEST(the_registry_holds_the_main_thread_and_the_globals) {
    lua_State *coroutine = lua_newthread(state);
    ck_assert_int_eq(lua_rawgeti(coroutine, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD), LUA_TTHREAD);
    ck_assert_ptr_eq(lua_tothread(coroutine, -1), state);
    run("return _G, debug.getregistry()");
    lua_rawgeti(state, LUA_REGISTRYINDEX, LUA_RIDX_GLOBALS);
    ck_assert(lua_rawequal(state, 2, 4) && lua_rawequal(state, 3, LUA_REGISTRYINDEX));
}

TEST(replacing_the_globals_affects_later_chunks_only) {
    run("name = 'old' return function() return name end, {name = 'new'}");
    lua_rawseti(state, LUA_REGISTRYINDEX, LUA_RIDX_GLOBALS);
    lua_call(state, 0, 1);
    lua_getglobal(state, "name");
    EXPECT_RESULTS("return name", "'old' 'new' 'new'");
}

/* Pushing values, telling their types, and converting them. */
#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>

#include "support.h"

static int nothing(lua_State *thread) {
    (void)thread;
    return 0;
}

static void push_one_of_each(void) {
    lua_pushnil(state);
    lua_pushboolean(state, 0);
    lua_pushlightuserdata(state, &state);
    lua_pushinteger(state, 3);
    lua_pushnumber(state, 3);
    lua_pushstring(state, "3");
    lua_pushliteral(state, "x");
    lua_newtable(state);
    lua_pushcfunction(state, nothing);
    run("return function() end");
    lua_newuserdatauv(state, 1, 0);
    lua_pushthread(state);
}

/* One letter for each value on the stack, and one for the empty slot above it. */
static const char *answers(int (*question)(lua_State *, int)) {
    static char letters[LUA_MINSTACK];
    for (int index = 1; index <= lua_gettop(state) + 1; index++) {
        letters[index - 1] = question(state, index) ? 'y' : '-';
    }
    return letters;
}

TEST(types_are_told_apart) {
    push_one_of_each();
    EXPECT_STACK("nil false userdata 3 3.0 '3' 'x' table function function userdata thread");
    ck_assert_str_eq(answers(lua_isnumber), "---yyy-------");
    ck_assert_str_eq(answers(lua_isinteger), "---y---------");
    ck_assert_str_eq(answers(lua_isstring), "---yyyy------");
    ck_assert_str_eq(answers(lua_iscfunction), "--------y----");
    ck_assert_str_eq(answers(lua_isuserdata), "--y-------y--");
    ck_assert_str_eq(answers(lua_toboolean), "--yyyyyyyyyy-");
    ck_assert(lua_islightuserdata(state, 3) && !lua_islightuserdata(state, 11));
    ck_assert(lua_isnone(state, 13) && lua_isnoneornil(state, 1) && !lua_isnil(state, 13));
    ck_assert_str_eq(luaL_typename(state, 13), "no value");
}

static int gives_function(lua_State *thread, int index) {
    return lua_tocfunction(thread, index) == nothing;
}

static int gives_userdata(lua_State *thread, int index) {
    return lua_touserdata(thread, index) != NULL;
}

static int gives_thread(lua_State *thread, int index) {
    return lua_tothread(thread, index) == thread;
}

static int gives_pointer(lua_State *thread, int index) {
    return lua_topointer(thread, index) != NULL;
}

static int gives_text(lua_State *thread, int index) {
    size_t length = 99;
    bool converted = lua_tolstring(thread, index, &length) != NULL;
    ck_assert(converted || length == 0);
    return converted;
}

TEST(conversions_give_null_for_other_types) {
    push_one_of_each();
    ck_assert_str_eq(answers(gives_function), "--------y----");
    ck_assert_str_eq(answers(gives_userdata), "--y-------y--");
    ck_assert_str_eq(answers(gives_thread), "-----------y-");
    ck_assert_str_eq(answers(gives_pointer), "--y--yyyyyyy-");
    ck_assert_str_eq(answers(gives_text), "---yyyy------");
    ck_assert_ptr_eq(lua_topointer(state, 3), &state);
    ck_assert_ptr_eq(lua_topointer(state, 11), lua_touserdata(state, 11));
}

TEST(any_number_but_zero_is_true) {
    lua_pushboolean(state, 256);
    lua_pushboolean(state, -1);
    ck_assert(lua_rawequal(state, 1, 2));
    ck_assert_int_eq(lua_toboolean(state, 1), 1);
}

TEST(integers_come_from_exact_numbers_and_numerals) {
    run("return math.mininteger, 8.0, ' 0x10 ', '1e2', 1.5, '1.5', 2^63, 0/0, '1 2', '1\\0', {}");
    const lua_Integer expected[] = {LUA_MININTEGER, 8, 16, 100, 0, 0, 0, 0, 0, 0, 0, 0};
    for (int index = 1; index <= 12; index++) {
        int converted = -1;
        ck_assert_int_eq(lua_tointegerx(state, index, &converted), expected[index - 1]);
        ck_assert_int_eq(converted, index <= 4);
    }
    ck_assert_int_eq(lua_type(state, 3), LUA_TSTRING);
}

TEST(floats_come_from_numbers_and_numerals) {
    run("return 3, 0.25, '0x.8p1', '\\t-2 ', 'inf', 'nan', '', true");
    const lua_Number expected[] = {3, 0.25, 1, -2, 0, 0, 0, 0, 0};
    for (int index = 1; index <= 9; index++) {
        int converted = -1;
        ck_assert_double_eq(lua_tonumberx(state, index, &converted), expected[index - 1]);
        ck_assert_int_eq(converted, index <= 4);
    }
}

TEST(numbertointeger_checks_the_range) {
    lua_Integer integer = 0;
    ck_assert(lua_numbertointeger(-0x1p63, &integer));
    ck_assert_int_eq(integer, LUA_MININTEGER);
    ck_assert(!lua_numbertointeger(0x1p63, &integer));
}

TEST(tolstring_changes_a_number_in_place) {
    run("return math.maxinteger, -0.0, 1e100, 0.1, 2^53");
    for (int index = 1; index <= 5; index++) {
        lua_tostring(state, index);
    }
    EXPECT_STACK("'9223372036854775807' '-0.0' '1e+100' '0.1' '9.007199254741e+15'");
}

TEST(stringtonumber_gives_the_size_with_the_terminator) {
    ck_assert_uint_eq(lua_stringtonumber(state, " 12 "), 5);
    ck_assert_uint_eq(lua_stringtonumber(state, "0x1p4"), 6);
    ck_assert_uint_eq(lua_stringtonumber(state, "0xffffffffffffffff"), 19);
    ck_assert_uint_eq(lua_stringtonumber(state, "9223372036854775808"), 20);
    ck_assert_uint_eq(lua_stringtonumber(state, "12x"), 0);
    ck_assert_uint_eq(lua_stringtonumber(state, ""), 0);
    EXPECT_STACK("12 16.0 -1 9223372036854775808.0");
}

TEST(strings_are_copied_and_terminated) {
    char bytes[300];
    for (size_t length = 0; length < sizeof bytes; length++) {
        memset(bytes, 'a', sizeof bytes);
        bytes[length / 2] = '\0';
        const char *copy = lua_pushlstring(state, bytes, length);
        size_t reported = 0;
        ck_assert(copy != bytes && copy == lua_tolstring(state, -1, &reported));
        ck_assert(reported == length && memcmp(copy, bytes, length) == 0 && copy[length] == '\0');
        lua_pop(state, 1);
    }
    ck_assert_str_eq(lua_pushlstring(state, NULL, 0), "");
    ck_assert_ptr_null(lua_pushstring(state, NULL));
    EXPECT_STACK("'' nil");
}

TEST(pushstring_reads_a_reused_buffer_again) {
    char buffer[] = "first";
    lua_pushstring(state, buffer);
    buffer[0] = 'F';
    lua_pushstring(state, buffer);
    buffer[2] = '\0';
    lua_pushstring(state, buffer);
    EXPECT_STACK("'first' 'First' 'Fi'");
}

static const char *push_formatted(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = lua_pushvfstring(state, format, arguments);
    va_end(arguments);
    return text;
}

TEST(pushfstring_knows_each_conversion) {
    lua_pushfstring(state, "%s %s %d %I %%", "text", NULL, INT_MIN, (lua_Integer)LUA_MAXINTEGER);
    EXPECT_TAKEN("'text (null) -2147483648 9223372036854775807 %'");
    lua_pushfstring(state, "%f %f %c%U", 2.0, 0.125, 'x', 0x20ACL);
    lua_pushfstring(state, "");
    EXPECT_TAKEN("'2.0 0.125 x\xE2\x82\xAC' ''");
    ck_assert_str_eq(push_formatted("%U", 0x7FFFFFFFL), "\xFD\xBF\xBF\xBF\xBF\xBF");
    char pointer[32];
    snprintf(pointer, sizeof pointer, "%p", (void *)state);
    ck_assert_str_eq(push_formatted("%p", state), pointer);
    push_formatted("a%cb", 0);
    ck_assert_uint_eq(lua_rawlen(state, -1), 3);
}

TEST(pushfstring_has_no_length_limit) {
    run("local piece = ('ab'):rep(3000) return piece, piece .. 7 .. piece .. '.'");
    const char *piece = lua_tostring(state, 1);
    lua_pushfstring(state, "%s%d%s.", piece, 7, piece);
    ck_assert(lua_gettop(state) == 3 && lua_rawequal(state, 2, 3));
}

static int format_badly(lua_State *thread) {
    lua_pushfstring(thread, "%x", 1);
    return 1;
}

TEST(pushfstring_refuses_other_conversions) {
    lua_register(state, "format", format_badly);
    EXPECT_RESULTS("local ok, message = pcall(format) return ok, message:match(\"'%%x'.*\")",
                   "false ''%x' to 'lua_pushfstring''");
}

TEST(userdata_is_aligned_and_stays_in_place) {
    lua_newtable(state);
    for (int size = 0; size < 600; size += 7) {
        void *block = lua_newuserdatauv(state, size, size % 4);
        ck_assert(block != NULL && (uintptr_t)block % alignof(lua_Number) == 0);
        memset(block, size, size);
        lua_rawsetp(state, 1, block);
    }
    lua_gc(state, LUA_GCCOLLECT);
    for (lua_pushnil(state); lua_next(state, 1); lua_pop(state, 1)) {
        const unsigned char *block = lua_touserdata(state, -1);
        size_t size = lua_rawlen(state, -1);
        ck_assert_ptr_eq(block, lua_touserdata(state, -2));
        ck_assert(size == 0 || (block[0] == size % 256 && block[size - 1] == size % 256));
    }
}

TEST(user_values_are_numbered_from_one) {
    lua_newuserdatauv(state, 8, 2);
    ck_assert_int_eq(lua_getiuservalue(state, 1, 2), LUA_TNIL);
    for (int number = 0; number <= 3; number++) {
        lua_pushfstring(state, "value %d", number);
        ck_assert_int_eq(lua_setiuservalue(state, 1, number), number == 1 || number == 2);
    }
    lua_gc(state, LUA_GCCOLLECT);
    ck_assert_int_eq(lua_getiuservalue(state, 1, 0), LUA_TNONE);
    ck_assert_int_eq(lua_getuservalue(state, 1), LUA_TSTRING);
    ck_assert_int_eq(lua_getiuservalue(state, 1, 2), LUA_TSTRING);
    ck_assert_int_eq(lua_getiuservalue(state, 1, 3), LUA_TNONE);
    EXPECT_TAKEN("userdata nil nil 'value 1' 'value 2' nil");
    lua_newuserdatauv(state, 8, 0);
    ck_assert_int_eq(lua_getuservalue(state, 1), LUA_TNONE);
    lua_newuserdatauv(state, 8, 3000);
    ck_assert_int_eq(lua_getiuservalue(state, -1, 3000), LUA_TNIL);
}

TEST(userdata_without_user_values_is_aligned_for_any_type) {
    for (size_t size = 0; size < 3000; size += size < 300 ? 1 : 97) {
        for (int copy = 0; copy < 3; copy++) {
            ck_assert_uint_eq((size_t)lua_newuserdatauv(state, size, 0) % _Alignof(max_align_t), 0);
            lua_pop(state, 1);
        }
    }
}

/* Small helpers that several standard libraries share. They use the public API only, on the OS
 * thread that is running the state.
 */
#ifndef MOONSTEP_LIBRARY_SUPPORT_H
#define MOONSTEP_LIBRARY_SUPPORT_H

#include <stdbool.h>
#include <string.h>

#include "lauxlib.h"
#include "number/text.h"

/* Each of these pushes a function's only result, and gives the count for it to return. */

static inline int return_integer(lua_State *state, lua_Integer integer) {
    lua_pushinteger(state, integer);
    return 1;
}

static inline int return_number(lua_State *state, lua_Number number) {
    lua_pushnumber(state, number);
    return 1;
}

static inline int return_boolean(lua_State *state, bool boolean) {
    lua_pushboolean(state, boolean);
    return 1;
}

static inline int return_string(lua_State *state, const char *text) {
    lua_pushstring(state, text);
    return 1;
}

static inline int return_fail(lua_State *state) {
    luaL_pushfail(state);
    return 1;
}

/* Returns `fail` and the message that is on top. */
static inline int return_failure(lua_State *state) {
    luaL_pushfail(state);
    lua_insert(state, -2);
    return 2;
}

/* Each of these sets a field of the table on top. */

static inline void set_integer_field(lua_State *state, const char *name, lua_Integer integer) {
    lua_pushinteger(state, integer);
    lua_setfield(state, -2, name);
}

static inline void set_boolean_field(lua_State *state, const char *name, bool boolean) {
    lua_pushboolean(state, boolean);
    lua_setfield(state, -2, name);
}

static inline void set_string_field(lua_State *state, const char *name, const char *text) {
    lua_pushstring(state, text);
    lua_setfield(state, -2, name);
}

static inline void push_weak_table(lua_State *state, const char *mode) {
    lua_newtable(state);
    lua_createtable(state, 0, 1);
    set_string_field(state, "__mode", mode);
    lua_setmetatable(state, -2);
}

/* Pushes the number that an argument is, or that it spells. After a failure, the stack may hold
 * one more value. */
static inline bool push_as_number(lua_State *state, int argument) {
    if (lua_type(state, argument) == LUA_TNUMBER) {
        lua_pushvalue(state, argument);
        return true;
    }
    size_t length;
    const char *text = lua_tolstring(state, argument, &length);
    /* The sizes differ when a numeral is followed by a zero byte and more. */
    return text != NULL && lua_stringtonumber(state, text) == length + 1;
}

/* luaL_addlstring for text that is often one byte or none. */
static inline void add_short_text(luaL_Buffer *buffer, const char *bytes, size_t length) {
    if (length == 1) {
        luaL_addchar(buffer, *bytes);
    } else if (length > 1) {
        luaL_addlstring(buffer, bytes, length);
    }
}

static inline void add_repeated(luaL_Buffer *result, char byte, size_t count) {
    if (count > 0) {
        memset(luaL_prepbuffsize(result, count), byte, count);
        luaL_addsize(result, count);
    }
}

/* What LUA_NUMBER_FMT gives: the text of tostring, without the ".0" that marks a whole float. */
static inline size_t format_bare_float(lua_Number number, char text[NUMBER_TEXT_CAPACITY]) {
    size_t length = number_format_float(number, text);
    bool is_marked =
        text[length - 1] == '0' && (text[length - 2] == '.' || text[length - 2] == ',');
    return is_marked ? length - 2 : length;
}

/* Turns a position that may count from a string's end into one that counts from 1. Positions before
 * the start become 0. */
static inline lua_Unsigned absolute_position(lua_Integer position, size_t length) {
    if (position >= 0) {
        return (lua_Unsigned)position;
    }
    return position < -(lua_Integer)length ? 0 : (lua_Unsigned)((lua_Integer)length + position + 1);
}

/* The offset from 0 at which a range starts. It may lie past the end. */
static inline lua_Unsigned start_offset(lua_Integer position, size_t length) {
    lua_Unsigned absolute = absolute_position(position, length);
    return absolute == 0 ? 0 : absolute - 1;
}

/* An integer argument for an API function that takes an int. */
static inline int clamp_to_int(lua_Integer integer) {
    if (integer > INT_MAX) {
        return INT_MAX;
    }
    return integer < -INT_MAX ? -INT_MAX : (int)integer;
}

#endif

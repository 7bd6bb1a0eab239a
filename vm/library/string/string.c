/* The simple string functions, and the metatable of strings: section 6.4 of the manual. */
#include <ctype.h>
#include <string.h>

#include "library/builtins.h"
#include "library/parts.h"
#include "library/support.h"
#include "lualib.h"

/* The longest result of string.rep, as in Lua 5.4. */
enum {
    LONGEST_REPETITION = INT_MAX
};

/* Narrows a string to the positions from `first` to `last`, and returns what is left of it. */
static inline size_t slice(const char **text, size_t length, lua_Integer first, lua_Integer last) {
    lua_Unsigned start = start_offset(first, length);
    lua_Unsigned end = absolute_position(last, length);
    end = end < length ? end : length;
    if (start >= end) {
        return 0;
    }
    *text += start;
    return end - start;
}

int builtin_string_len(lua_State *state) {
    size_t length;
    luaL_checklstring(state, 1, &length);
    return return_integer(state, (lua_Integer)length);
}

int builtin_string_sub(lua_State *state) {
    size_t length;
    const char *text = luaL_checklstring(state, 1, &length);
    lua_Integer first = luaL_checkinteger(state, 2);
    length = slice(&text, length, first, luaL_optinteger(state, 3, -1));
    lua_pushlstring(state, text, length);
    return 1;
}

int builtin_string_byte(lua_State *state) {
    size_t length;
    const char *text = luaL_checklstring(state, 1, &length);
    lua_Integer first = luaL_optinteger(state, 2, 1);
    int count =
        clamp_to_int((lua_Integer)slice(&text, length, first, luaL_optinteger(state, 3, first)));
    if (count > LUA_MINSTACK) {
        luaL_checkstack(state, count, "string slice too long");
    }
    for (int index = 0; index < count; index++) {
        lua_pushinteger(state, (unsigned char)text[index]);
    }
    return count;
}

int builtin_string_char(lua_State *state) {
    int count = lua_gettop(state);
    luaL_Buffer text;
    char *bytes = luaL_buffinitsize(state, &text, (size_t)count);
    for (int argument = 1; argument <= count; argument++) {
        lua_Unsigned code = (lua_Unsigned)luaL_checkinteger(state, argument);
        luaL_argcheck(state, code <= UCHAR_MAX, argument, "value out of range");
        bytes[argument - 1] = (char)code;
    }
    luaL_pushresultsize(&text, (size_t)count);
    return 1;
}

typedef enum Transformation {
    TO_LOWER,
    TO_UPPER,
    TO_REVERSE,
} Transformation;

static inline int return_transformed(lua_State *state, Transformation transformation) {
    size_t length;
    const unsigned char *text = (const unsigned char *)luaL_checklstring(state, 1, &length);
    luaL_Buffer result;
    char *restrict bytes = luaL_buffinitsize(state, &result, length);
    for (size_t index = 0; index < length; index++) {
        if (transformation == TO_REVERSE) {
            bytes[index] = (char)text[length - 1 - index];
        } else {
            bytes[index] =
                (char)(transformation == TO_LOWER ? tolower(text[index]) : toupper(text[index]));
        }
    }
    luaL_pushresultsize(&result, length);
    return 1;
}

static int string_lower(lua_State *state) {
    return return_transformed(state, TO_LOWER);
}

static int string_upper(lua_State *state) {
    return return_transformed(state, TO_UPPER);
}

static int string_reverse(lua_State *state) {
    return return_transformed(state, TO_REVERSE);
}

static int string_rep(lua_State *state) {
    size_t length;
    size_t separator_length;
    const char *text = luaL_checklstring(state, 1, &length);
    lua_Integer count = luaL_checkinteger(state, 2);
    const char *separator = luaL_optlstring(state, 3, "", &separator_length);
    size_t period = length + separator_length;
    size_t total;
    if (count <= 0) {
        return return_string(state, "");
    }
    if (__builtin_mul_overflow(period, count, &total) || total > LONGEST_REPETITION) {
        return luaL_error(state, "resulting string too large");
    }
    luaL_Buffer result;
    char *bytes = luaL_buffinitsize(state, &result, total);
    memcpy(mempcpy(bytes, text, length), separator, separator_length);
    /* Each copy doubles what is there. */
    for (size_t filled = period; filled < total; filled *= 2) {
        memcpy(bytes + filled, bytes, filled < total - filled ? filled : total - filled);
    }
    luaL_pushresultsize(&result, total - separator_length);
    return 1;
}

/* The buffer starts with the first write, since lua_dump wants the function on top until then. */
static int add_dumped(lua_State *state, const void *bytes, size_t size, void *context) {
    luaL_Buffer *chunk = context;
    if (chunk->L == NULL) {
        luaL_buffinit(state, chunk);
    }
    luaL_addlstring(chunk, bytes, size);
    return 0;
}

static int string_dump(lua_State *state) {
    bool strips = lua_toboolean(state, 2);
    luaL_checktype(state, 1, LUA_TFUNCTION);
    lua_settop(state, 1);
    luaL_Buffer chunk = {.L = NULL};
    int status = lua_dump(state, add_dumped, &chunk, strips);
    if (status == LUA_ERRMEM) {
        lua_pushliteral(state, "not enough memory");
        return lua_error(state);
    }
    if (status != LUA_OK) {
        return luaL_error(state, "unable to dump given function");
    }
    luaL_pushresult(&chunk);
    return 1;
}

static const char *const arithmetic_events[] = {
    [LUA_OPADD] = "__add", [LUA_OPSUB] = "__sub", [LUA_OPMUL] = "__mul",   [LUA_OPMOD] = "__mod",
    [LUA_OPPOW] = "__pow", [LUA_OPDIV] = "__div", [LUA_OPIDIV] = "__idiv", [LUA_OPUNM] = "__unm",
};

/* The metamethod for the operator that is its upvalue. */
static int string_arithmetic(lua_State *state) {
    int operation = (int)lua_tointeger(state, lua_upvalueindex(1));
    lua_settop(state, 2);
    if (push_as_number(state, 1) && push_as_number(state, 2)) {
        lua_arith(state, operation);
        return 1;
    }
    /* The string on the left was asked first. The right operand may know better. */
    const char *event = arithmetic_events[operation];
    if (lua_type(state, 2) == LUA_TSTRING || luaL_getmetafield(state, 2, event) == LUA_TNIL) {
        return luaL_error(state, "attempt to %s a '%s' with a '%s'", event + strlen("__"),
                          luaL_typename(state, 1), luaL_typename(state, 2));
    }
    lua_pushvalue(state, 1);
    lua_pushvalue(state, 2);
    lua_call(state, 2, 1);
    return 1;
}

/* Gives all strings a metatable that indexes the table on top. */
static void set_string_metatable(lua_State *state) {
    lua_pushliteral(state, "");
    lua_newtable(state);
    lua_pushvalue(state, -3);
    lua_setfield(state, -2, "__index");
    for (int operation = 0; operation <= LUA_OPUNM; operation++) {
        if (arithmetic_events[operation] != NULL) {
            lua_pushinteger(state, operation);
            lua_pushcclosure(state, string_arithmetic, 1);
            lua_setfield(state, -2, arithmetic_events[operation]);
        }
    }
    lua_setmetatable(state, -2);
    lua_pop(state, 1);
}

static const luaL_Reg string_functions[] = {
    {"byte", builtin_string_byte}, {"char", builtin_string_char}, {"dump", string_dump},
    {"find", string_find},         {"format", string_format},     {"gmatch", string_gmatch},
    {"gsub", string_gsub},         {"len", builtin_string_len},   {"lower", string_lower},
    {"match", string_match},       {"pack", string_pack},         {"packsize", string_packsize},
    {"rep", string_rep},           {"reverse", string_reverse},   {"sub", builtin_string_sub},
    {"unpack", string_unpack},     {"upper", string_upper},       {NULL, NULL},
};

int luaopen_string(lua_State *state) {
    luaL_newlib(state, string_functions);
    set_string_metatable(state);
    return 1;
}

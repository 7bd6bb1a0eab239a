/* The table library: section 6.6 of the manual. */
#include "library/builtins.h"
#include "library/parts.h"
#include "library/support.h"
#include "lualib.h"
#include "number/text.h"

/* What a function does with a list. Any value will do whose metatable provides for that. */
enum {
    READS = 1 << 0,
    WRITES = 1 << 1,
    MEASURES = 1 << 2,
};

static void check_list_metamethods(lua_State *state, int argument, unsigned uses) {
    static const char *const metamethods[] = {"__index", "__newindex", "__len"};
    for (unsigned bit = 0; 1U << bit <= uses; bit++) {
        if (uses & 1U << bit) {
            luaL_argexpected(state,
                             luaL_getmetafield(state, argument, metamethods[bit]) != LUA_TNIL,
                             argument, "table");
            lua_pop(state, 1);
        }
    }
}

static inline void check_list(lua_State *state, int argument, unsigned uses) {
    if (luai_unlikely(!lua_istable(state, argument))) {
        check_list_metamethods(state, argument, uses);
    }
}

static inline lua_Integer check_length(lua_State *state, unsigned uses) {
    check_list(state, 1, uses | MEASURES);
    return luaL_len(state, 1);
}

/* Copies `count` elements from argument 1 to `target`. A move to the right must go backwards. */
static inline void copy_elements(lua_State *state, lua_Integer from, int target, lua_Integer to,
                                 lua_Integer count, bool backwards) {
    for (lua_Integer done = 0; done < count; done++) {
        lua_Integer offset = backwards ? count - 1 - done : done;
        lua_geti(state, 1, from + offset);
        lua_seti(state, target, to + offset);
    }
}

int builtin_table_insert(lua_State *state) {
    lua_Integer end = luaL_intop(+, check_length(state, READS | WRITES), 1);
    lua_Integer position = end;
    if (lua_gettop(state) == 3) {
        position = luaL_checkinteger(state, 2);
        luaL_argcheck(state, (lua_Unsigned)position - 1 < (lua_Unsigned)end, 2,
                      "position out of bounds");
        if (position < end) {
            copy_elements(state, position, 1, position + 1, end - position, true);
        }
    } else if (lua_gettop(state) != 2) {
        return luaL_error(state, "wrong number of arguments to 'insert'");
    }
    lua_seti(state, 1, position);
    return 0;
}

int builtin_table_remove(lua_State *state) {
    lua_Integer last = check_length(state, READS | WRITES);
    lua_Integer position = luaL_optinteger(state, 2, last);
    luaL_argcheck(state, position == last || (lua_Unsigned)position - 1 <= (lua_Unsigned)last, 2,
                  "position out of bounds");
    lua_geti(state, 1, position);
    if (position < last) {
        copy_elements(state, position + 1, 1, position, last - position, false);
        position = last;
    }
    lua_pushnil(state);
    lua_seti(state, 1, position);
    return 1;
}

static int list_move(lua_State *state) {
    lua_Integer first = luaL_checkinteger(state, 2);
    lua_Integer last = luaL_checkinteger(state, 3);
    lua_Integer to = luaL_checkinteger(state, 4);
    int target = lua_isnoneornil(state, 5) ? 1 : 5;
    check_list(state, 1, READS);
    check_list(state, target, WRITES);
    if (first <= last) {
        lua_Unsigned span = (lua_Unsigned)last - (lua_Unsigned)first;
        luaL_argcheck(state, span < LUA_MAXINTEGER, 3, "too many elements to move");
        luaL_argcheck(state, to <= LUA_MAXINTEGER - (lua_Integer)span, 4,
                      "destination wrap around");
        bool overlaps = to > first && to <= last && lua_compare(state, 1, target, LUA_OPEQ);
        copy_elements(state, first, target, to, (lua_Integer)span + 1, overlaps);
    }
    lua_pushvalue(state, target);
    return 1;
}

static inline void add_element(lua_State *state, luaL_Buffer *text, lua_Integer index) {
    int type = lua_geti(state, 1, index);
    if (type == LUA_TSTRING) {
        luaL_addvalue(text);
        return;
    }
    if (type != LUA_TNUMBER) {
        luaL_error(state, "invalid value (%s) at index %I in table for 'concat'",
                   lua_typename(state, type), index);
    }
    /* A number is formatted here, so that it leaves no string behind. */
    char digits[NUMBER_TEXT_CAPACITY];
    size_t length = lua_isinteger(state, -1)
                        ? number_format_integer(lua_tointeger(state, -1), digits)
                        : number_format_float(lua_tonumber(state, -1), digits);
    lua_pop(state, 1);
    luaL_addlstring(text, digits, length);
}

static int list_concat(lua_State *state) {
    lua_Integer length = check_length(state, READS);
    size_t separator_length;
    const char *separator = luaL_optlstring(state, 2, "", &separator_length);
    lua_Integer index = luaL_optinteger(state, 3, 1);
    lua_Integer last = luaL_optinteger(state, 4, length);

    luaL_Buffer text;
    luaL_buffinit(state, &text);
    for (; index <= last; index++) {
        add_element(state, &text, index);
        if (index == last) {
            break;
        }
        add_short_text(&text, separator, separator_length);
    }
    luaL_pushresult(&text);
    return 1;
}

static int list_pack(lua_State *state) {
    int count = lua_gettop(state);
    lua_createtable(state, count, 1);
    for (int index = 1; index <= count; index++) {
        lua_pushvalue(state, index);
        lua_rawseti(state, -2, index);
    }
    set_integer_field(state, "n", count);
    return 1;
}

int builtin_table_unpack(lua_State *state) {
    lua_Integer first = luaL_optinteger(state, 2, 1);
    lua_Integer last = luaL_opt(state, luaL_checkinteger, 3, luaL_len(state, 1));
    if (first > last) {
        return 0;
    }
    lua_Unsigned span = (lua_Unsigned)last - (lua_Unsigned)first;
    if (span >= LUAI_MAXSTACK || !lua_checkstack(state, (int)span + 1)) {
        return luaL_error(state, "too many results to unpack");
    }
    for (int offset = 0; offset <= (int)span; offset++) {
        lua_geti(state, 1, first + offset);
    }
    return (int)span + 1;
}

static int list_sort(lua_State *state) {
    lua_Integer count = check_length(state, READS | WRITES);
    if (count > 1) {
        luaL_argcheck(state, count < INT_MAX, 1, "array too big");
        luaL_argexpected(state, lua_isnoneornil(state, 2) || lua_isfunction(state, 2), 2,
                         "function");
        lua_settop(state, 2);
        table_sort_elements(state, (size_t)count);
    }
    return 0;
}

static const luaL_Reg table_functions[] = {
    {"concat", list_concat},
    {"insert", builtin_table_insert},
    {"move", list_move},
    {"pack", list_pack},
    {"remove", builtin_table_remove},
    {"sort", list_sort},
    {"unpack", builtin_table_unpack},
    {NULL, NULL},
};

int luaopen_table(lua_State *state) {
    luaL_newlib(state, table_functions);
    return 1;
}

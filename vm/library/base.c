/* The basic functions: section 6.1 of the manual. */
#include <string.h>

#include "library/builtins.h"
#include "library/output.h"
#include "library/parts.h"
#include "library/support.h"
#include "lualib.h"

static int base_print(lua_State *state) {
    int count = lua_gettop(state);
    for (int argument = 1; argument <= count; argument++) {
        size_t length;
        const char *text = luaL_tolstring(state, argument, &length);
        if (argument > 1) {
            output_write(state, stdout, "\t", 1);
        }
        output_write(state, stdout, text, length);
        lua_pop(state, 1);
    }
    output_write(state, stdout, "\n", 1);
    output_finish(state, stdout);
    fflush(stdout);
    return 0;
}

static int base_warn(lua_State *state) {
    /* All pieces are checked first, so that an error cannot leave a warning unfinished. */
    int count = 0;
    do {
        luaL_checkstring(state, ++count);
    } while (count < lua_gettop(state));
    for (int piece = 1; piece <= count; piece++) {
        lua_warning(state, lua_tostring(state, piece), piece < count);
    }
    return 0;
}

int builtin_type(lua_State *state) {
    luaL_checkany(state, 1);
    return return_string(state, luaL_typename(state, 1));
}

int builtin_tostring(lua_State *state) {
    luaL_checkany(state, 1);
    luaL_tolstring(state, 1, NULL);
    return 1;
}

enum {
    LARGEST_BASE = 36
};

/* LARGEST_BASE for a byte that is a digit in no base. */
static int digit_value(char byte) {
    char letter = (char)(byte | ('a' - 'A'));
    if (byte >= '0' && byte <= '9') {
        return byte - '0';
    }
    return letter >= 'a' && letter <= 'z' ? letter - 'a' + 10 : LARGEST_BASE;
}

static int convert_in_base(lua_State *state) {
    static const char spaces[] = " \f\n\r\t\v";
    lua_Integer base = luaL_checkinteger(state, 2);
    luaL_checktype(state, 1, LUA_TSTRING);
    luaL_argcheck(state, base >= 2 && base <= LARGEST_BASE, 2, "base out of range");
    size_t length;
    const char *text = lua_tolstring(state, 1, &length);

    const char *sign = text + strspn(text, spaces);
    const char *digits = *sign == '-' || *sign == '+' ? sign + 1 : sign;
    const char *cursor = digits;
    lua_Unsigned value = 0;
    for (; digit_value(*cursor) < base; cursor++) {
        value = value * (lua_Unsigned)base + (lua_Unsigned)digit_value(*cursor);
    }
    if (cursor == digits || cursor + strspn(cursor, spaces) != text + length) {
        return return_fail(state);
    }
    return return_integer(state, (lua_Integer)(*sign == '-' ? 0 - value : value));
}

static int base_tonumber(lua_State *state) {
    if (!lua_isnoneornil(state, 2)) {
        return convert_in_base(state);
    }
    luaL_checkany(state, 1);
    return push_as_number(state, 1) ? 1 : return_fail(state);
}

/* Raises argument 1, which gets the position of the function at `level` if it is a string. */
static int raise_from(lua_State *state, int level) {
    lua_settop(state, 1);
    if (level > 0 && lua_type(state, 1) == LUA_TSTRING) {
        luaL_where(state, level);
        lua_pushvalue(state, 1);
        lua_concat(state, 2);
    }
    return lua_error(state);
}

static int base_error(lua_State *state) {
    return raise_from(state, clamp_to_int(luaL_optinteger(state, 2, 1)));
}

int builtin_assert(lua_State *state) {
    if (luai_likely(lua_toboolean(state, 1))) {
        return lua_gettop(state);
    }
    luaL_checkany(state, 1);
    if (lua_isnone(state, 2)) {
        return luaL_error(state, "assertion failed!");
    }
    lua_remove(state, 1);
    return raise_from(state, 1);
}

/* The stack holds `hidden` values, then true, then the results or the error. */
static int finish_protected_call(lua_State *state, int status, lua_KContext hidden) {
    if (status != LUA_OK && status != LUA_YIELD) {
        lua_pushboolean(state, false);
        lua_insert(state, -2);
        return 2;
    }
    return lua_gettop(state) - (int)hidden;
}

/* Calls the function above the `hidden` values, of which the last is the message handler. */
static int call_protected(lua_State *state, int hidden) {
    int argument_count = lua_gettop(state) - hidden - 1;
    lua_pushboolean(state, true);
    lua_insert(state, hidden + 1);
    int status =
        lua_pcallk(state, argument_count, LUA_MULTRET, hidden, hidden, finish_protected_call);
    return finish_protected_call(state, status, hidden);
}

int builtin_pcall(lua_State *state) {
    luaL_checkany(state, 1);
    return call_protected(state, 0);
}

int builtin_xpcall(lua_State *state) {
    luaL_checktype(state, 2, LUA_TFUNCTION);
    lua_pushvalue(state, 1);
    lua_copy(state, 2, 1);
    lua_replace(state, 2);
    return call_protected(state, 1);
}

int builtin_getmetatable(lua_State *state) {
    luaL_checkany(state, 1);
    bool pushed =
        luaL_getmetafield(state, 1, "__metatable") != LUA_TNIL || lua_getmetatable(state, 1);
    return pushed ? 1 : return_fail(state);
}

int builtin_setmetatable(lua_State *state) {
    luaL_checktype(state, 1, LUA_TTABLE);
    luaL_argexpected(state, lua_istable(state, 2) || lua_isnil(state, 2), 2, "nil or table");
    if (luaL_getmetafield(state, 1, "__metatable") != LUA_TNIL) {
        return luaL_error(state, "cannot change a protected metatable");
    }
    lua_settop(state, 2);
    lua_setmetatable(state, 1);
    return 1;
}

int builtin_rawequal(lua_State *state) {
    luaL_checkany(state, 1);
    luaL_checkany(state, 2);
    return return_boolean(state, lua_rawequal(state, 1, 2));
}

int builtin_rawlen(lua_State *state) {
    luaL_argexpected(state, lua_istable(state, 1) || lua_type(state, 1) == LUA_TSTRING, 1,
                     "table or string");
    return return_integer(state, (lua_Integer)lua_rawlen(state, 1));
}

/* Leaves a table and exactly the `count - 1` values after it. */
static void check_raw_access(lua_State *state, int count) {
    luaL_checktype(state, 1, LUA_TTABLE);
    for (int argument = 2; argument <= count; argument++) {
        luaL_checkany(state, argument);
    }
    lua_settop(state, count);
}

int builtin_rawget(lua_State *state) {
    check_raw_access(state, 2);
    lua_rawget(state, 1);
    return 1;
}

static int base_rawset(lua_State *state) {
    check_raw_access(state, 3);
    lua_rawset(state, 1);
    return 1;
}

int builtin_next(lua_State *state) {
    luaL_checktype(state, 1, LUA_TTABLE);
    lua_settop(state, 2);
    return lua_next(state, 1) ? 2 : return_fail(state);
}

static int finish_pairs(lua_State *state, int status, lua_KContext context) {
    (void)state;
    (void)status;
    (void)context;
    return 3;
}

int builtin_pairs(lua_State *state) {
    luaL_checkany(state, 1);
    if (luaL_getmetafield(state, 1, "__pairs") != LUA_TNIL) {
        lua_pushvalue(state, 1);
        lua_callk(state, 1, 3, 0, finish_pairs);
        return 3;
    }
    lua_pushcfunction(state, builtin_next);
    lua_pushvalue(state, 1);
    lua_pushnil(state);
    return 3;
}

int builtin_ipairs_step(lua_State *state) {
    lua_Integer key = luaL_intop(+, luaL_checkinteger(state, 2), 1);
    lua_pushinteger(state, key);
    /* At the end, the only result is the nil on top. */
    return lua_geti(state, 1, key) == LUA_TNIL ? 1 : 2;
}

int builtin_ipairs(lua_State *state) {
    luaL_checkany(state, 1);
    lua_pushcfunction(state, builtin_ipairs_step);
    lua_pushvalue(state, 1);
    lua_pushinteger(state, 0);
    return 3;
}

int builtin_select(lua_State *state) {
    int count = lua_gettop(state) - 1;
    if (lua_type(state, 1) == LUA_TSTRING && lua_tostring(state, 1)[0] == '#') {
        return return_integer(state, count);
    }
    lua_Unsigned first = absolute_position(luaL_checkinteger(state, 1), (size_t)count);
    luaL_argcheck(state, first >= 1, 1, "index out of range");
    return first > (lua_Unsigned)count ? 0 : count - (int)first + 1;
}

typedef enum CollectorResult {
    RESULT_INTEGER,
    RESULT_BOOLEAN,
    RESULT_KILOBYTES,
    RESULT_MODE,
} CollectorResult;

static const struct CollectorOption {
    const char *name;
    int request;
    int parameter_count;
    CollectorResult result;
} collector_options[] = {
    {"collect", LUA_GCCOLLECT, 0, RESULT_INTEGER},
    {"count", LUA_GCCOUNT, 0, RESULT_KILOBYTES},
    {"step", LUA_GCSTEP, 1, RESULT_BOOLEAN},
    {"stop", LUA_GCSTOP, 0, RESULT_INTEGER},
    {"restart", LUA_GCRESTART, 0, RESULT_INTEGER},
    {"isrunning", LUA_GCISRUNNING, 0, RESULT_BOOLEAN},
    {"incremental", LUA_GCINC, 3, RESULT_MODE},
    {"generational", LUA_GCGEN, 2, RESULT_MODE},
    {"setpause", LUA_GCSETPAUSE, 1, RESULT_INTEGER},
    {"setstepmul", LUA_GCSETSTEPMUL, 1, RESULT_INTEGER},
    {NULL, 0, 0, RESULT_INTEGER},
};

static const struct CollectorOption *check_collector_option(lua_State *state) {
    const char *name = luaL_optstring(state, 1, "collect");
    for (const struct CollectorOption *option = collector_options; option->name != NULL; option++) {
        if (strcmp(option->name, name) == 0) {
            return option;
        }
    }
    luaL_argerror(state, 1, lua_pushfstring(state, "invalid option '%s'", name));
}

static int base_collectgarbage(lua_State *state) {
    const struct CollectorOption *option = check_collector_option(state);
    int parameters[3] = {0};
    for (int index = 0; index < option->parameter_count; index++) {
        parameters[index] = clamp_to_int(luaL_optinteger(state, index + 2, 0));
    }
    int answer = lua_gc(state, option->request, parameters[0], parameters[1], parameters[2]);
    if (answer == -1) {
        return return_fail(state); /* The collector refuses requests from a finalizer. */
    }
    switch (option->result) {
    case RESULT_BOOLEAN:
        return return_boolean(state, answer);
    case RESULT_KILOBYTES:
        return return_number(state, answer + lua_gc(state, LUA_GCCOUNTB) / 1024.0);
    case RESULT_MODE:
        return return_string(state, answer == LUA_GCGEN ? "generational" : "incremental");
    default:
        return return_integer(state, answer);
    }
}

static const luaL_Reg base_functions[] = {
    {"assert", builtin_assert},
    {"collectgarbage", base_collectgarbage},
    {"dofile", base_dofile},
    {"error", base_error},
    {"getmetatable", builtin_getmetatable},
    {"ipairs", builtin_ipairs},
    {"load", base_load},
    {"loadfile", base_loadfile},
    {"next", builtin_next},
    {"pairs", builtin_pairs},
    {"pcall", builtin_pcall},
    {"print", base_print},
    {"rawequal", builtin_rawequal},
    {"rawget", builtin_rawget},
    {"rawlen", builtin_rawlen},
    {"rawset", base_rawset},
    {"select", builtin_select},
    {"setmetatable", builtin_setmetatable},
    {"tonumber", base_tonumber},
    {"tostring", builtin_tostring},
    {"type", builtin_type},
    {"warn", base_warn},
    {"xpcall", builtin_xpcall},
    {NULL, NULL},
};

int luaopen_base(lua_State *state) {
    lua_pushglobaltable(state);
    luaL_setfuncs(state, base_functions, 0);
    set_string_field(state, "_VERSION", LUA_VERSION);
    lua_pushvalue(state, -1);
    lua_setfield(state, -2, LUA_GNAME);
    return 1;
}

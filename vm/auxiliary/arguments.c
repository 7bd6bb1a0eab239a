/* Checks on the arguments of C functions. */
#include <string.h>

#include "auxiliary/traceback.h"
#include "lauxlib.h"

int luaL_argerror(lua_State *state, int argument, const char *message) {
    lua_Debug frame;
    if (!lua_getstack(state, 0, &frame)) {
        luaL_error(state, "bad argument #%d (%s)", argument, message);
    }
    lua_getinfo(state, "n", &frame);
    const char *name = frame.name;
    if (name == NULL) {
        name = traceback_push_public_name(state, state, &frame) ? lua_tostring(state, -1) : "?";
    }
    /* The user did not write `self` among the arguments, so it is not counted. */
    int shown = strcmp(frame.namewhat, "method") == 0 ? argument - 1 : argument;
    if (shown == 0) {
        luaL_error(state, "calling '%s' on bad self (%s)", name, message);
    }
    luaL_error(state, "bad argument #%d to '%s' (%s)", shown, name, message);
}

static const char *describe_type(lua_State *state, int index) {
    int type = lua_type(state, index);
    if (luaL_getmetafield(state, index, "__name") == LUA_TSTRING) {
        return lua_tostring(state, -1);
    }
    return type == LUA_TLIGHTUSERDATA ? "light userdata" : lua_typename(state, type);
}

int luaL_typeerror(lua_State *state, int argument, const char *expected) {
    const char *actual = describe_type(state, argument);
    luaL_argerror(state, argument, lua_pushfstring(state, "%s expected, got %s", expected, actual));
}

void luaL_checkany(lua_State *state, int argument) {
    luaL_argcheck(state, !lua_isnone(state, argument), argument, "value expected");
}

void luaL_checktype(lua_State *state, int argument, int type) {
    luaL_argexpected(state, lua_type(state, argument) == type, argument, lua_typename(state, type));
}

static LUAL_RAISES void refuse_integer(lua_State *state, int argument) {
    luaL_argexpected(state, lua_isnumber(state, argument), argument, "number");
    luaL_argerror(state, argument, "number has no integer representation");
}

lua_Integer luaL_checkinteger(lua_State *state, int argument) {
    int converted;
    lua_Integer integer = lua_tointegerx(state, argument, &converted);
    if (!converted) {
        refuse_integer(state, argument);
    }
    return integer;
}

lua_Integer luaL_optinteger(lua_State *state, int argument, lua_Integer fallback) {
    return luaL_opt(state, luaL_checkinteger, argument, fallback);
}

lua_Number luaL_checknumber(lua_State *state, int argument) {
    int converted;
    lua_Number number = lua_tonumberx(state, argument, &converted);
    luaL_argexpected(state, converted, argument, "number");
    return number;
}

lua_Number luaL_optnumber(lua_State *state, int argument, lua_Number fallback) {
    return luaL_opt(state, luaL_checknumber, argument, fallback);
}

const char *luaL_checklstring(lua_State *state, int argument, size_t *length) {
    const char *text = lua_tolstring(state, argument, length);
    luaL_argexpected(state, text != NULL, argument, "string");
    return text;
}

const char *luaL_optlstring(lua_State *state, int argument, const char *fallback, size_t *length) {
    if (!lua_isnoneornil(state, argument)) {
        return luaL_checklstring(state, argument, length);
    }
    if (length != NULL) {
        *length = fallback == NULL ? 0 : strlen(fallback);
    }
    return fallback;
}

int luaL_checkoption(lua_State *state, int argument, const char *fallback,
                     const char *const options[]) {
    bool omitted = fallback != NULL && lua_isnoneornil(state, argument);
    const char *choice = omitted ? fallback : luaL_checkstring(state, argument);
    for (const char *const *option = options; *option != NULL; option++) {
        if (strcmp(*option, choice) == 0) {
            return (int)(option - options);
        }
    }
    luaL_argerror(state, argument, lua_pushfstring(state, "invalid option '%s'", choice));
}

void *luaL_testudata(lua_State *state, int argument, const char *type_name) {
    void *memory = lua_touserdata(state, argument);
    if (memory == NULL || !lua_getmetatable(state, argument)) {
        return NULL;
    }
    luaL_getmetatable(state, type_name);
    bool has_type = lua_rawequal(state, -1, -2);
    lua_pop(state, 2);
    return has_type ? memory : NULL;
}

void *luaL_checkudata(lua_State *state, int argument, const char *type_name) {
    void *memory = luaL_testudata(state, argument, type_name);
    luaL_argexpected(state, memory != NULL, argument, type_name);
    return memory;
}

void luaL_checkstack(lua_State *state, int count, const char *message) {
    if (!lua_checkstack(state, count)) {
        luaL_error(state, message == NULL ? "stack overflow" : "stack overflow (%s)", message);
    }
}

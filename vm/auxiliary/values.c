/* Named metatables, and the operations on values that consult a metatable. */
#include <stdbool.h>

#include "lauxlib.h"

int luaL_newmetatable(lua_State *state, const char *type_name) {
    bool is_new = luaL_getmetatable(state, type_name) == LUA_TNIL;
    if (is_new) {
        lua_createtable(state, 0, 2);
        lua_pushstring(state, type_name);
        lua_setfield(state, -2, "__name");
        lua_copy(state, -1, -2);
        lua_setfield(state, LUA_REGISTRYINDEX, type_name);
    }
    return is_new;
}

void luaL_setmetatable(lua_State *state, const char *type_name) {
    luaL_getmetatable(state, type_name);
    lua_setmetatable(state, -2);
}

int luaL_getmetafield(lua_State *state, int index, const char *name) {
    if (!lua_getmetatable(state, index)) {
        return LUA_TNIL;
    }
    lua_pushstring(state, name);
    int type = lua_rawget(state, -2);
    lua_copy(state, -1, -2);
    lua_pop(state, type == LUA_TNIL ? 2 : 1);
    return type;
}

int luaL_callmeta(lua_State *state, int index, const char *name) {
    index = lua_absindex(state, index);
    bool exists = luaL_getmetafield(state, index, name) != LUA_TNIL;
    if (exists) {
        lua_pushvalue(state, index);
        lua_call(state, 1, 1);
    }
    return exists;
}

lua_Integer luaL_len(lua_State *state, int index) {
    lua_len(state, index);
    int converted;
    lua_Integer length = lua_tointegerx(state, -1, &converted);
    if (!converted) {
        luaL_error(state, "object length is not an integer");
    }
    lua_pop(state, 1);
    return length;
}

static void push_address(lua_State *state, int index) {
    int top = lua_gettop(state);
    const char *kind = luaL_typename(state, index);
    const void *address = lua_topointer(state, index);
    if (luaL_getmetafield(state, index, "__name") == LUA_TSTRING) {
        kind = lua_tostring(state, -1);
    }
    lua_pushfstring(state, "%s: %p", kind, address);
    lua_copy(state, -1, top + 1);
    lua_settop(state, top + 1);
}

const char *luaL_tolstring(lua_State *state, int index, size_t *length) {
    int type = lua_type(state, index);
    if (luaL_callmeta(state, index, "__tostring")) {
        if (!lua_isstring(state, -1)) {
            luaL_error(state, "'__tostring' must return a string");
        }
    } else if (type == LUA_TSTRING || type == LUA_TNUMBER) {
        lua_pushvalue(state, index);
    } else if (type == LUA_TBOOLEAN) {
        lua_pushstring(state, lua_toboolean(state, index) ? "true" : "false");
    } else if (type == LUA_TNIL) {
        lua_pushliteral(state, "nil");
    } else {
        push_address(state, index);
    }
    return lua_tolstring(state, -1, length);
}

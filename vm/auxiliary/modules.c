/* Building and registering modules. */
#include <stdbool.h>

#include "lauxlib.h"

void luaL_setfuncs(lua_State *state, const luaL_Reg *functions, int upvalue_count) {
    luaL_checkstack(state, upvalue_count, "too many upvalues");
    int table = lua_gettop(state) - upvalue_count;
    for (const luaL_Reg *entry = functions; entry->name != NULL; entry++) {
        if (entry->func == NULL) {
            lua_pushboolean(state, false);
        } else {
            for (int upvalue = 1; upvalue <= upvalue_count; upvalue++) {
                lua_pushvalue(state, table + upvalue);
            }
            lua_pushcclosure(state, entry->func, upvalue_count);
        }
        lua_setfield(state, table, entry->name);
    }
    lua_settop(state, table);
}

int luaL_getsubtable(lua_State *state, int index, const char *name) {
    int parent = lua_absindex(state, index);
    bool existed = lua_getfield(state, parent, name) == LUA_TTABLE;
    if (!existed) {
        lua_newtable(state);
        lua_copy(state, -1, -2);
        lua_setfield(state, parent, name);
    }
    return existed;
}

void luaL_requiref(lua_State *state, const char *name, lua_CFunction open, int is_global) {
    luaL_getsubtable(state, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    int loaded = lua_gettop(state);
    lua_getfield(state, loaded, name);
    if (!lua_toboolean(state, -1)) {
        lua_pushcfunction(state, open);
        lua_pushstring(state, name);
        lua_call(state, 1, 1);
        lua_copy(state, -1, -2);
        lua_setfield(state, loaded, name);
    }
    lua_copy(state, -1, loaded);
    if (is_global) {
        lua_setglobal(state, name);
    }
    lua_settop(state, loaded);
}

/* Shared libraries that a state has loaded. Each stays open until the state closes. */
#include <string.h>

#include "library/parts.h"
#include "library/support.h"
#include "platform/plugin.h"

/* The registry's table of libraries: from each path, and from 1, 2, ... in order of loading, to a
 * userdata that holds the handle. It is older than any object that a library can create, so it is
 * finalized after them all. */
#define LIBRARY_TABLE "moonstep.libraries"

static int close_libraries(lua_State *state) {
    for (lua_Integer number = luaL_len(state, 1); number > 0; number--) {
        lua_rawgeti(state, 1, number);
        void **handle = lua_touserdata(state, -1);
        if (*handle != NULL) {
            plugin_close(*handle);
            *handle = NULL;
        }
        lua_pop(state, 1);
    }
    return 0;
}

void package_native_open(lua_State *state) {
    static const luaL_Reg metamethods[] = {{"__gc", close_libraries}, {NULL, NULL}};
    luaL_getsubtable(state, LUA_REGISTRYINDEX, LIBRARY_TABLE);
    luaL_newlib(state, metamethods);
    lua_setmetatable(state, -2);
    lua_pop(state, 1);
}

/* The place for a library's handle is made before it is opened, so no error can lose the handle. */
static void **handle_place(lua_State *state, const char *path) {
    luaL_getsubtable(state, LUA_REGISTRYINDEX, LIBRARY_TABLE);
    int libraries = lua_gettop(state);
    lua_getfield(state, libraries, path);
    void **handle = lua_touserdata(state, -1);
    if (handle == NULL) {
        handle = lua_newuserdatauv(state, sizeof *handle, 0);
        *handle = NULL;
        lua_pushvalue(state, -1);
        lua_rawseti(state, libraries, luaL_len(state, libraries) + 1);
        lua_setfield(state, libraries, path);
    }
    lua_settop(state, libraries - 1);
    return handle;
}

NativeStatus package_native_load(lua_State *state, const char *path, const char *function_name) {
    bool only_links = strcmp(function_name, "*") == 0;
    void **handle = handle_place(state, path);
    if (*handle == NULL) {
        *handle = plugin_open(path, only_links);
    }
    if (*handle == NULL) {
        lua_pushstring(state, plugin_error());
        return NATIVE_NO_LIBRARY;
    }
    if (only_links) {
        lua_pushboolean(state, true);
        return NATIVE_LOADED;
    }
    lua_CFunction function = (lua_CFunction)plugin_find(*handle, function_name);
    if (function == NULL) {
        lua_pushstring(state, plugin_error());
        return NATIVE_NO_FUNCTION;
    }
    lua_pushcfunction(state, function);
    return NATIVE_LOADED;
}

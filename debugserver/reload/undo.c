#include "reload/undo.h"

void undo_add_field(lua_State *thread, int log) {
    int count = (int)compat_raw_length(thread, log);
    for (int part = 1; part <= 2; part++) {
        lua_pushvalue(thread, part - 4);
        lua_rawseti(thread, log, count + part);
    }
    lua_rawset(thread, -3);
    lua_pop(thread, 1);
}

void undo_all(lua_State *thread, int log) {
    int top = lua_gettop(thread);
    for (int count = (int)compat_raw_length(thread, log) / 2; count > 0; count--) {
        lua_rawgeti(thread, log, 2 * count - 1);
        lua_rawgeti(thread, log, 2 * count);
        lua_pushvalue(thread, -1);
        lua_rawget(thread, top + 1);
        /* The last store may have failed, and Lua 5.1 makes room even for a nil. */
        if (!lua_isnil(thread, -1)) {
            lua_pushnil(thread);
            lua_replace(thread, -2);
            lua_rawset(thread, top + 1);
        }
        lua_settop(thread, top);
    }
}

#include "core/reload/proxy.h"

#include "core/reload/cell.h"

/* The upvalues of a proxy's metamethods. */
enum {
    CELLS_UPVALUE = 1,
    GLOBALS_UPVALUE,
};

static bool push_cell_of_key(lua_State *thread) {
    lua_pushvalue(thread, 2);
    lua_rawget(thread, lua_upvalueindex(CELLS_UPVALUE));
    return !lua_isnil(thread, -1);
}

static int read_name(lua_State *thread) {
    if (push_cell_of_key(thread)) {
        cell_read(thread);
    } else {
        lua_pop(thread, 1);
        lua_gettable(thread, lua_upvalueindex(GLOBALS_UPVALUE));
    }
    return 1;
}

static int write_name(lua_State *thread) {
    if (push_cell_of_key(thread)) {
        cell_write(thread);
    } else {
        lua_pop(thread, 1);
        lua_settable(thread, lua_upvalueindex(GLOBALS_UPVALUE));
    }
    return 0;
}

static void add_metamethod(lua_State *thread, const char *name, lua_CFunction function) {
    lua_pushvalue(thread, -4);
    lua_pushvalue(thread, -4);
    lua_pushcclosure(thread, function, 2);
    lua_setfield(thread, -2, name);
}

void proxy_create(lua_State *thread) {
    lua_newtable(thread);
    lua_newtable(thread);
    add_metamethod(thread, "__index", read_name);
    add_metamethod(thread, "__newindex", write_name);
    lua_setmetatable(thread, -2);
    lua_replace(thread, -3);
    lua_pop(thread, 1);
}

/* False, with nothing changed, if the value is no proxy. */
static bool replace_with_part(lua_State *thread, int upvalue) {
    int top = lua_gettop(thread);
    bool is_proxy =
        luaL_getmetafield(thread, top, "__index") && lua_tocfunction(thread, -1) == read_name;
    if (is_proxy) {
        lua_getupvalue(thread, -1, upvalue);
        lua_replace(thread, top);
    }
    lua_settop(thread, top);
    return is_proxy;
}

void proxy_unwrap(lua_State *thread) {
    replace_with_part(thread, GLOBALS_UPVALUE);
}

void proxy_find_cell(lua_State *thread, const char *name) {
    if (replace_with_part(thread, CELLS_UPVALUE)) {
        compat_raw_get_field(thread, -1, name);
    } else {
        lua_pushnil(thread);
    }
    lua_remove(thread, -2);
}

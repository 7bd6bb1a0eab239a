#include "engine/stock/wrappers.h"

#include "engine/engine.h"
#include "engine/stock/layout/closure.h"

/* Its address is the key in the registry of a table from each plain function to its wrapper. */
static const char wrapped_key;

void wrappers_push(lua_State *thread, int index, lua_CFunction wrapper) {
    index = compat_absolute_index(thread, index);
    if (closure_set_code(thread, index, wrapper)) {
        lua_pushvalue(thread, index);
        return;
    }
    compat_push_wrapper(thread, index, wrapper);
    if (compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &wrapped_key) != LUA_TTABLE) {
        lua_pop(thread, 1);
        lua_newtable(thread);
        lua_pushvalue(thread, -1);
        compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &wrapped_key);
    }
    lua_pushvalue(thread, index);
    lua_pushvalue(thread, -3);
    lua_rawset(thread, -3);
    lua_pop(thread, 1);
}

bool engine_push_wrapped(lua_State *thread) {
    if (compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &wrapped_key) != LUA_TTABLE) {
        lua_pop(thread, 1);
        return false;
    }
    lua_pushnil(thread);
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &wrapped_key);
    return true;
}

lua_CFunction wrappers_original(lua_State *thread, lua_CFunction wrapper) {
    compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, (const void *)wrapper);
    lua_CFunction original = (lua_CFunction)lua_touserdata(thread, -1);
    lua_pop(thread, 1);
    return original;
}

void wrappers_wrap_field(lua_State *thread, const char *module, const char *name,
                         lua_CFunction wrapper) {
    int top = lua_gettop(thread);
    if (compat_push_module(thread, module) == LUA_TTABLE) {
        compat_raw_get_field(thread, -1, name);
    }
    lua_CFunction original = lua_gettop(thread) == top + 2 ? lua_tocfunction(thread, -1) : NULL;
    if (original && !wrappers_original(thread, wrapper)) {
        lua_pushlightuserdata(thread, (void *)original);
        compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, (const void *)wrapper);
        lua_pushstring(thread, name);
        wrappers_push(thread, top + 2, wrapper);
        lua_rawset(thread, top + 1);
    }
    lua_settop(thread, top);
}

void wrappers_prevent_inlining(lua_State *thread) {
    if (compat_is_luajit(thread)) {
        closure_forget_builtin(thread);
    }
}

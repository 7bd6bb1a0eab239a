#include "core/reload/cell.h"

#include <string.h>

/* A cell is a table with the closure under the address of the first of these, and the number of its
 * upvalue at 1. */
static const char closure_key, maker_key;

/* LuaJIT would compile in the value of an upvalue that is never assigned. */
static const char maker_text[] = "local value = ... return function(new) value = new end";

/* Replaces a value with a closure that has it as its upvalue. */
static void enclose(lua_State *thread) {
    if (compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &maker_key) == LUA_TNIL) {
        lua_pop(thread, 1);
        if (compat_load_text(thread, maker_text, strlen(maker_text), "=moonstep") != LUA_OK) {
            lua_error(thread);
        }
        lua_pushvalue(thread, -1);
        compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &maker_key);
    }
    lua_insert(thread, -2);
    lua_call(thread, 1, 1);
}

static void pack(lua_State *thread, int number) {
    lua_createtable(thread, 1, 1);
    lua_insert(thread, -2);
    compat_raw_set_pointer(thread, -2, &closure_key);
    lua_pushinteger(thread, number);
    lua_rawseti(thread, -2, 1);
}

int cell_unpack(lua_State *thread) {
    lua_rawgeti(thread, -1, 1);
    int number = (int)lua_tointeger(thread, -1);
    compat_raw_get_pointer(thread, -2, &closure_key);
    lua_replace(thread, -3);
    lua_pop(thread, 1);
    return number;
}

void cell_create(lua_State *thread) {
    enclose(thread);
    pack(thread, 1);
}

void cell_push_upvalue(lua_State *thread, int index, int number) {
    index = compat_absolute_index(thread, index);
    if (!compat_can_join_upvalues(thread)) {
        lua_pushvalue(thread, index);
        pack(thread, number);
        return;
    }
    lua_pushnil(thread);
    enclose(thread);
    compat_join_upvalue(thread, lua_gettop(thread), 1, index, number);
    pack(thread, 1);
}

void cell_read(lua_State *thread) {
    int number = cell_unpack(thread);
    lua_getupvalue(thread, -1, number);
    lua_remove(thread, -2);
}

void cell_write(lua_State *thread) {
    int number = cell_unpack(thread);
    lua_insert(thread, -2);
    compat_set_upvalue(thread, -2, number);
    lua_pop(thread, 1);
}

void cell_join(lua_State *thread, int index, int number) {
    index = compat_absolute_index(thread, index);
    if (compat_can_join_upvalues(thread)) {
        int own_number = cell_unpack(thread);
        compat_join_upvalue(thread, index, number, lua_gettop(thread), own_number);
        lua_pop(thread, 1);
    } else {
        cell_read(thread);
        compat_set_upvalue(thread, index, number);
    }
}

bool cell_is_at(lua_State *thread, int index) {
    bool is_cell = compat_raw_get_pointer(thread, index, &closure_key) != LUA_TNIL;
    lua_pop(thread, 1);
    return is_cell;
}

#include "core/reload/undo.h"

#include "core/reload/cell.h"

/* An entry is a table, a key and the old value, or a cell, nil and the old value. The number of
 * entries is at 0. */
enum {
    ENTRY_SIZE = 3
};

static int count_entries(lua_State *thread, int log) {
    lua_rawgeti(thread, log, 0);
    int count = (int)lua_tointeger(thread, -1);
    lua_pop(thread, 1);
    return count;
}

/* Pops an entry. */
static void append(lua_State *thread, int log) {
    int count = count_entries(thread, log);
    for (int part = ENTRY_SIZE; part > 0; part--) {
        lua_rawseti(thread, log, count * ENTRY_SIZE + part);
    }
    lua_pushinteger(thread, count + 1);
    lua_rawseti(thread, log, 0);
}

void undo_set_field(lua_State *thread, int log) {
    int table = lua_gettop(thread) - 2;
    lua_pushvalue(thread, table);
    lua_pushvalue(thread, table + 1);
    lua_pushvalue(thread, table + 1);
    lua_rawget(thread, table);
    append(thread, log);
    lua_rawset(thread, table);
    lua_pop(thread, 1);
}

void undo_write_cell(lua_State *thread, int log) {
    lua_pushvalue(thread, -1);
    lua_pushnil(thread);
    lua_pushvalue(thread, -2);
    cell_read(thread);
    append(thread, log);
    cell_write(thread);
}

int undo_all(lua_State *thread) {
    for (int count = count_entries(thread, 1); count-- > 0; lua_settop(thread, 1)) {
        for (int part = 1; part <= ENTRY_SIZE; part++) {
            lua_rawgeti(thread, 1, count * ENTRY_SIZE + part);
        }
        if (lua_isnil(thread, 3)) {
            lua_pushvalue(thread, 2);
            cell_write(thread);
            continue;
        }
        /* The last store may have failed for want of memory, and Lua 5.1 makes room even for nil.
         */
        lua_pushvalue(thread, 3);
        lua_rawget(thread, 2);
        if (!lua_isnil(thread, 4) || !lua_isnil(thread, 5)) {
            lua_pop(thread, 1);
            lua_rawset(thread, 2);
        }
    }
    return 0;
}

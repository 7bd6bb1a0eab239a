#include "core/inspect/key_walk.h"

#include "core/evaluate/keys.h"

enum {
    STRIDE = 100,
    /* The slots of a walk. From 1 on, slot N has the key number N * STRIDE. */
    COUNTED_SLOT = -1,
    CURSOR_NUMBER_SLOT = -2,
    CURSOR_KEY_SLOT = -3,
};

static int read_number(lua_State *thread, int walk, int slot) {
    lua_rawgeti(thread, walk, slot);
    int number = (int)lua_tointeger(thread, -1);
    lua_pop(thread, 1);
    return number;
}

static void write_number(lua_State *thread, int walk, int slot, int number) {
    lua_pushinteger(thread, number);
    lua_rawseti(thread, walk, slot);
}

int key_walk_count(lua_State *thread, int table, int walk, int wanted) {
    int count = read_number(thread, walk, COUNTED_SLOT);
    if (count >= wanted) {
        return wanted;
    }
    int top = lua_gettop(thread);
    int length = keys_sequence_length(thread, table);
    count -= count % STRIDE;
    lua_rawgeti(thread, walk, count / STRIDE);
    while (count < wanted && keys_next(thread, table, length)) {
        if (++count % STRIDE == 0) {
            lua_pushvalue(thread, -1);
            lua_rawseti(thread, walk, count / STRIDE);
        }
    }
    lua_settop(thread, top);
    write_number(thread, walk, COUNTED_SLOT, count);
    return count;
}

void key_walk_push(lua_State *thread, int table, int walk, int number) {
    int reached = read_number(thread, walk, CURSOR_NUMBER_SLOT);
    if (reached == number - 1) {
        lua_rawgeti(thread, walk, CURSOR_KEY_SLOT);
    } else {
        reached = number - number % STRIDE;
        lua_rawgeti(thread, walk, reached / STRIDE);
    }
    for (int length = keys_sequence_length(thread, table); reached < number; reached++) {
        if (!keys_next(thread, table, length)) {
            luaL_error(thread, "the table has lost entries since it was listed");
        }
    }
    lua_pushvalue(thread, -1);
    lua_rawseti(thread, walk, CURSOR_KEY_SLOT);
    write_number(thread, walk, CURSOR_NUMBER_SLOT, number);
}

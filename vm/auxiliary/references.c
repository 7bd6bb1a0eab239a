/* Integer references into a table.
 *
 * A released reference's entry holds the next released one, and the last holds 0. So the table
 * stays a sequence, and its length finds a reference that was never used.
 */
#include "lauxlib.h"

/* The entry that holds the first released reference, clear of the registry's predefined ones. */
enum {
    RELEASED_LIST = LUA_RIDX_LAST + 1
};

static lua_Integer get_link(lua_State *state, int table, lua_Integer entry) {
    lua_rawgeti(state, table, entry);
    lua_Integer link = lua_tointeger(state, -1);
    lua_pop(state, 1);
    return link;
}

static void set_link(lua_State *state, int table, lua_Integer entry, lua_Integer link) {
    lua_pushinteger(state, link);
    lua_rawseti(state, table, entry);
}

int luaL_ref(lua_State *state, int table) {
    if (lua_isnil(state, -1)) {
        lua_pop(state, 1);
        return LUA_REFNIL;
    }
    table = lua_absindex(state, table);
    lua_Integer reference = get_link(state, table, RELEASED_LIST);
    /* Storing the head even when it is 0 means that luaL_unref never allocates. */
    set_link(state, table, RELEASED_LIST, reference == 0 ? 0 : get_link(state, table, reference));
    if (reference == 0) {
        reference = (lua_Integer)lua_rawlen(state, table) + 1;
    }
    lua_rawseti(state, table, reference);
    return (int)reference;
}

void luaL_unref(lua_State *state, int table, int reference) {
    if (reference >= 0) {
        table = lua_absindex(state, table);
        set_link(state, table, reference, get_link(state, table, RELEASED_LIST));
        set_link(state, table, RELEASED_LIST, reference);
    }
}

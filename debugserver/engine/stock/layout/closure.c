#include "engine/stock/layout/closure.h"

enum {
    /* In every Lua the code's address ends a header of at most this many words. */
    HEADER_WORD_LIMIT = 6,
    /* On LuaJIT the number follows a reference of either width, the marks and the type. */
    NARROW_NUMBER_OFFSET = 6,
    WIDE_NUMBER_OFFSET = 10,
};

bool closure_set_code(lua_State *thread, int index, lua_CFunction code) {
    bool has_upvalue = lua_getupvalue(thread, index, 1) != NULL;
    lua_pop(thread, has_upvalue);
    lua_CFunction old = lua_tocfunction(thread, index);
    if (!old || (LUA_VERSION_NUM >= 502 && !has_upvalue)) {
        return false;
    }
    lua_CFunction *words = (lua_CFunction *)lua_topointer(thread, index);
    for (int word = 0; word < HEADER_WORD_LIMIT; word++) {
        if (words[word] == old) {
            words[word] = code;
            return true;
        }
    }
    return false;
}

static int do_nothing(lua_State *thread) {
    (void)thread;
    return 0;
}

/* The number is 0 in a Lua function and 1 in an ordinary C one, and the next byte counts upvalues.
 */
void closure_forget_builtin(lua_State *thread) {
    int top = lua_gettop(thread);
    unsigned char *builtin = (unsigned char *)lua_topointer(thread, top);
    lua_pushnil(thread);
    lua_pushnil(thread);
    lua_pushcclosure(thread, do_nothing, 2);
    const unsigned char *in_c = lua_topointer(thread, -1);
    if (compat_load_text(thread, "", 0, "=moonstep") != LUA_OK) {
        lua_error(thread);
    }
    const unsigned char *in_lua = lua_topointer(thread, -1);
    for (int offset = WIDE_NUMBER_OFFSET; offset >= NARROW_NUMBER_OFFSET;
         offset -= WIDE_NUMBER_OFFSET - NARROW_NUMBER_OFFSET) {
        if (in_c[offset] == 1 && in_c[offset + 1] == 2 && in_lua[offset] == 0 &&
            in_lua[offset + 1] == 0 && in_c[offset - 1] == in_lua[offset - 1] &&
            in_c[offset - 1] == builtin[offset - 1]) {
            builtin[offset] = in_c[offset];
            break;
        }
    }
    lua_settop(thread, top);
}

/* Raising errors, and turning the C library's failures into Lua results. */
#include <errno.h>
#include <string.h>

#include "lauxlib.h"
#include "platform/system.h"

void luaL_where(lua_State *state, int level) {
    lua_Debug frame;
    if (lua_getstack(state, level, &frame) && lua_getinfo(state, "Sl", &frame) &&
        frame.currentline > 0) {
        lua_pushfstring(state, "%s:%d: ", frame.short_src, frame.currentline);
    } else {
        lua_pushliteral(state, "");
    }
}

int luaL_error(lua_State *state, const char *format, ...) {
    luaL_where(state, 1);
    va_list arguments;
    va_start(arguments, format);
    lua_pushvfstring(state, format, arguments);
    va_end(arguments);
    lua_concat(state, 2);
    lua_error(state);
    __builtin_unreachable();
}

int luaL_fileresult(lua_State *state, int succeeded, const char *file_name) {
    if (succeeded) {
        lua_pushboolean(state, 1);
        return 1;
    }
    int cause = errno;
    const char *reason = cause == 0 ? "(no extra info)" : strerror(cause);
    luaL_pushfail(state);
    if (file_name == NULL) {
        lua_pushstring(state, reason);
    } else {
        lua_pushfstring(state, "%s: %s", file_name, reason);
    }
    lua_pushinteger(state, cause);
    return 3;
}

int luaL_execresult(lua_State *state, int status) {
    if (status != 0 && errno != 0) {
        return luaL_fileresult(state, 0, NULL);
    }
    if (status == 0) {
        lua_pushboolean(state, 1);
    } else {
        luaL_pushfail(state);
    }
    int number = 0;
    lua_pushstring(state, system_decode_status(status, &number) ? "signal" : "exit");
    lua_pushinteger(state, number);
    return 3;
}

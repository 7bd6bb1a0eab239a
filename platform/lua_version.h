/* Tells which Lua a program or library holds, from the functions that it exports. Any thread may
 * call it, and it needs no other code of ours. */
#ifndef MOONSTEP_PLATFORM_LUA_VERSION_H
#define MOONSTEP_PLATFORM_LUA_VERSION_H

#include <stdbool.h>

/* The x of Lua 5.x, which also names the module that serves it. LuaJIT gives 1, and anything that
 * is none of 5.1 to 5.5 gives 0. */
static inline int lua_version_minor(bool (*exports)(void *object, const char *name), void *object) {
    if (!exports(object, "lua_sethook") || !exports(object, "lua_atpanic")) {
        return 0;
    }
    return exports(object, "lua_setfenv")              ? 1
           : exports(object, "lua_getctx")             ? 2
           : exports(object, "lua_pushexternalstring") ? 5
           : exports(object, "lua_newuserdatauv")      ? 4
           : exports(object, "lua_rotate")             ? 3
                                                       : 0;
}

#endif

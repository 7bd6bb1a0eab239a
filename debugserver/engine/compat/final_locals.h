/* Lua 5.1 ends the scope of a function's locals just before the instruction on its `end`, though
 * their values are still there. For the OS thread that is running the state. */
#ifndef MOONSTEP_ENGINE_COMPAT_FINAL_LOCALS_H
#define MOONSTEP_ENGINE_COMPAT_FINAL_LOCALS_H

#include "engine/compat/compat.h"

/* The name that the local had, if the frame is at that instruction; otherwise NULL. */
const char *final_local_name(lua_State *thread, const lua_Debug *frame, int number);

/* lua_getlocal, which knows those names too. */
static inline const char *compat_get_named_local(lua_State *thread, const lua_Debug *frame,
                                                 int number) {
    const char *name = lua_getlocal(thread, frame, number);
    if (LUA_VERSION_NUM == 501 && name && name[0] == '(' && name[1] == '*') {
        const char *final_name = final_local_name(thread, frame, number);
        return final_name ? final_name : name;
    }
    return name;
}

/* In a hook: pushes a local that its frame is known to have. A stack index then spares the search
 * for its name, except on Lua 5.2 and 5.3, where extra arguments come before the locals. */
static inline void compat_push_hooked_local(lua_State *thread, const lua_Debug *frame, int number) {
    if (LUA_VERSION_NUM == 502 || LUA_VERSION_NUM == 503) {
        lua_getlocal(thread, frame, number);
    } else {
        lua_pushvalue(thread, number);
    }
}

#endif

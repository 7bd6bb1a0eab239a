#include "core/control/error_hosts.h"

#include "engine/compat/compat.h"

/* Replaces the value on top with its field, or with nil if it is no table. */
static void descend(lua_State *thread, const char *name) {
    if (lua_istable(thread, -1)) {
        compat_raw_get_field(thread, -1, name);
    } else {
        lua_pushnil(thread);
    }
    lua_remove(thread, -2);
}

/* NULL if the field of the value on top is no table or function. It pops that value. */
static const void *take_field(lua_State *thread, const char *name) {
    descend(thread, name);
    const void *field = lua_topointer(thread, -1);
    lua_pop(thread, 1);
    return field;
}

static void push_module(lua_State *thread, const char *module) {
    lua_pushvalue(thread, LUA_REGISTRYINDEX);
    descend(thread, "_LOADED");
    descend(thread, module);
}

static const void *field_of_global(lua_State *thread, const char *global, const char *name) {
    push_module(thread, "_G");
    descend(thread, global);
    return take_field(thread, name);
}

bool error_hosts_is_leaving(lua_State *thread) {
    if (lua_gettop(thread) == 0) {
        return true;
    }
    const void *raiser = frame_function((Frame){thread, 0});
    if (!raiser || frame_is_program((Frame){thread, 0})) {
        return false;
    }
    /* Our VM has put the function in the place of the missing error. */
    if (lua_gettop(thread) == 1 && lua_topointer(thread, 1) == raiser) {
        return true;
    }
    if (!field_of_global(thread, "core", "register_action")) {
        return false;
    }
    if (field_of_global(thread, "core", "done") == raiser) {
        return true;
    }
    if (!lua_getmetatable(thread, 1)) {
        return false;
    }
    descend(thread, "__index");
    return take_field(thread, "done") == raiser;
}

bool error_hosts_is_running(lua_State *thread, Frame frame, const char *module, const char *name) {
    push_module(thread, module);
    const void *function = take_field(thread, name);
    return function && function == frame_function(frame);
}

/* Neovim gives luv its own way to run callbacks, and survives their errors. */
bool error_hosts_is_fatal_loop(Frame frame) {
    return error_hosts_is_running(frame.thread, frame, "luv", "run") &&
           !field_of_global(frame.thread, "vim", "api");
}

#include "engine/stock/nginx.h"

#include <string.h>

#include "text/array.h"

/* A module, and a path in it. A table stands for its functions. */
static const char *const waiting_functions[][3] = {
    {"ngx", "sleep"},
    {"ngx", "exit"},
    {"ngx", "exec"},
    {"ngx", "redirect"},
    {"ngx", "run_worker_thread"},
    {"ngx", "location"},
    {"ngx", "thread", "spawn"},
    {"ngx", "thread", "wait"},
    {"ngx", "req", "read_body"},
    {"ngx", "socket", "connect"},
    /* nginx's own coroutines, which go through its scheduler. */
    {"coroutine", "__resume"},
    {"coroutine", "__yield"},
};

/* Its address is the key in the registry of a table that has each such function as a key. */
static const char waiting_key;

/* Pops a function, or a table of functions, into the set. */
static void add_functions(lua_State *thread, int set) {
    int top = lua_gettop(thread);
    if (lua_istable(thread, top)) {
        for (lua_pushnil(thread); lua_next(thread, top);) {
            lua_pushboolean(thread, lua_isfunction(thread, -1));
            lua_rawset(thread, set);
        }
    } else if (lua_isfunction(thread, top)) {
        lua_pushboolean(thread, true);
        lua_rawset(thread, set);
    }
    lua_settop(thread, top - 1);
}

static bool has_function(lua_State *thread, int table, const char *name) {
    bool has_it = compat_raw_get_field(thread, table, name) == LUA_TFUNCTION;
    lua_pop(thread, 1);
    return has_it;
}

/* Pops a socket's methods into the set, but for those that never wait. */
static void add_waiting_methods(lua_State *thread, int set) {
    static const char *const immediate[] = {
        "bind",       "close",       "getoption",    "getreusedtimes", "setclientcert",
        "settimeout", "settimeouts", "setkeepalive", "setoption",      "send",
    };
    int methods = lua_gettop(thread);
    lua_pushvalue(thread, methods);
    add_functions(thread, set);
    /* The last of them counts only for UDP. */
    size_t count = COUNT_OF(immediate) - !has_function(thread, methods, "setpeername");
    for (size_t index = 0; index < count; index++) {
        if (compat_raw_get_field(thread, methods, immediate[index]) == LUA_TFUNCTION) {
            lua_pushnil(thread);
            lua_rawset(thread, set);
        }
        lua_settop(thread, methods);
    }
    lua_pop(thread, 1);
}

/* The methods of sockets are found only in the registry. */
static void add_socket_methods(lua_State *thread, int set) {
    for (lua_pushnil(thread); lua_next(thread, LUA_REGISTRYINDEX);) {
        if (lua_islightuserdata(thread, -2) && lua_istable(thread, -1) &&
            has_function(thread, -1, "receive") && has_function(thread, -1, "settimeout")) {
            add_waiting_methods(thread, set);
        } else {
            lua_pop(thread, 1);
        }
    }
}

static void push_waiting_functions(lua_State *thread) {
    lua_newtable(thread);
    int set = lua_gettop(thread);
    for (size_t index = 0; index < COUNT_OF(waiting_functions); index++) {
        const char *const *path = waiting_functions[index];
        if (compat_push_library_field(thread, path[0], path[1]) == LUA_TTABLE && path[2]) {
            compat_raw_get_field(thread, -1, path[2]);
            lua_remove(thread, -2);
        }
        add_functions(thread, set);
    }
    add_socket_methods(thread, set);
}

/* It is a C closure around its coroutine. LuaJIT's own kind has no C function to give. */
static bool is_nginx_wrapper(lua_State *thread, int function) {
    return lua_tocfunction(thread, function) && lua_getupvalue(thread, function, 1) &&
           lua_isthread(thread, -1);
}

static bool is_field(lua_State *thread, int function, const char *module, const char *name) {
    compat_push_library_field(thread, module, name);
    return lua_rawequal(thread, function, -1);
}

static bool is_waiting_function(lua_State *thread, int function, lua_Debug *event) {
    if (compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &waiting_key) == LUA_TNIL) {
        /* nginx makes its module before any Lua runs. */
        if (compat_push_library_field(thread, "ngx", "sleep") == LUA_TNIL) {
            lua_pushboolean(thread, false);
        } else {
            push_waiting_functions(thread);
        }
        lua_pushvalue(thread, -1);
        compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &waiting_key);
    }
    if (!lua_istable(thread, -1)) {
        return false;
    }
    lua_pushvalue(thread, function);
    lua_rawget(thread, -2);
    return lua_toboolean(thread, -1) || is_nginx_wrapper(thread, function) ||
           (is_field(thread, function, "ngx", "flush") && lua_getlocal(thread, event, 1) &&
            lua_toboolean(thread, -1));
}

/* A semaphore that has resources is given no time to wait, since others may be ahead in its queue.
 */
static bool can_take_at_once(lua_State *thread, lua_Debug *event) {
    if (lua_getlocal(thread, event, 2) && lua_tonumber(thread, -1) <= 0) {
        return true;
    }
    compat_push_library_field(thread, "ngx.semaphore", "count");
    if (!lua_getlocal(thread, event, 1) || lua_pcall(thread, 1, 1, 0) != LUA_OK ||
        lua_tonumber(thread, -1) <= 0) {
        return false;
    }
    lua_pushinteger(thread, 0);
    return lua_setlocal(thread, event, 2) != NULL;
}

/* These modules are written in Lua, and may be loaded at any time. Their functions that wait have
 * captured the means to yield. */
static bool waits_in_module(lua_State *thread, int function, lua_Debug *event) {
    if (event->source[0] != '@' ||
        !(strstr(event->source, "ngx/semaphore.lua") || strstr(event->source, "ngx/pipe.lua"))) {
        return false;
    }
    if (is_field(thread, function, "ngx.semaphore", "wait")) {
        return !can_take_at_once(thread, event);
    }
    const char *name;
    for (int number = 1; (name = lua_getupvalue(thread, function, number)); number++) {
        lua_pop(thread, 1);
        if (strstr(name, "yield")) {
            return true;
        }
    }
    return false;
}

const char *nginx_refuse_call(lua_State *thread, lua_Debug *event) {
    int top = lua_gettop(thread);
    lua_getinfo(thread, "Sf", event);
    bool is_waiting =
        is_waiting_function(thread, top + 1, event) || waits_in_module(thread, top + 1, event);
    lua_settop(thread, top);
    return is_waiting ? "not evaluated: this call would yield to nginx, which cannot go on while "
                        "the debugger has the request"
                      : NULL;
}

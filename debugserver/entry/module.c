#include "entry/module.h"

#include <stdio.h>
#include <string.h>

#include "dap/crash_folder.h"
#include "entry/idle.h"
#include "entry/process.h"
#include "network/log.h"
#include "platform/environment.h"
#include "platform/libraries.h"
#include "platform/preload.h"
#include "platform/standard_error.h"
#include "transport/token.h"

enum {
    /* An error is copied out before it is pushed, since pushing can raise. It quotes a host name.
     */
    ERROR_CAPACITY = 1024,
};

void module_inject(lua_State *thread, unsigned kinds) {
    Target *target = target_of(thread);
    if (target) {
        engine_inject(target_engine(target), thread, kinds);
    }
}

/* PUC Lua 5.1 has no way to reach the main coroutine from another. */
static bool can_join(lua_State *thread) {
    return target_of(thread) || compat_main_thread(thread) || compat_is_luajit(thread);
}

static Target *open_target(lua_State *thread, Text *error) {
    if (libraries_load()) {
        text_append_string(error, libraries_load());
        return NULL;
    }
    if (!can_join(thread)) {
        text_append_string(error, "on Lua 5.1, the first listen must not be inside a coroutine");
        return NULL;
    }
    Target *target = process_open_target(thread);
    if (!target) {
        text_append_string(error, "not enough memory");
    }
    return target;
}

bool module_save_crashes(lua_State *thread, const char *folder, Text *error) {
    Target *target = open_target(thread, error);
    if (!target) {
        return false;
    }
    if (!process_saves_crashes() && !engine_has(target_engine(target), FEATURE_ERRORS)) {
        log_warning("errors cannot be seen here as they are raised, so only those that reach "
                    "moonstep.on_error or moonstep.guard get a crash file");
    }
    if (folder && !crash_folder_set(target->server, folder)) {
        text_append_string(error, "not enough memory");
        return false;
    }
    token_capture_environment();
    module_inject(thread, EVENT_JOIN);
    return true;
}

bool module_inherit_crash_folder(lua_State *thread, bool may_be_cleared) {
    bool is_set = process_saves_crashes();
    const char *folder = is_set ? NULL : environment_get(PRELOAD_CRASH_VARIABLE);
    char *original = !is_set && !folder && may_be_cleared
                         ? environment_get_original(PRELOAD_CRASH_VARIABLE)
                         : NULL;
    folder = folder ? folder : original;
    Text error = {0};
    bool is_wanted = is_set || (folder && folder[0]);
    bool has_joined = is_wanted && module_save_crashes(thread, folder, &error);
    if (is_wanted && !has_joined) {
        fprintf(stderr, "moonstep: cannot save crash files: %s\n", text_string(&error));
    }
    text_free(&error);
    free(original);
    return has_joined;
}

int module_listen(lua_State *thread, const ListenOptions *options, Text *error) {
    Target *target = open_target(thread, error);
    if (!target) {
        return -1;
    }
    target_set_awaiting(target, options->waits);
    int port = process_listen(&options->address, options->token_file, error);
    if (port > 0) {
        idle_prepare(thread);
        module_inject(thread, options->waits ? EVENT_WAIT : EVENT_JOIN);
    }
    target_set_awaiting(target, false);
    return port;
}

bool module_accept_invitation(lua_State *thread, const Invitation *invitation) {
    if (!process_is_listening() && !invitation_is_open(invitation)) {
        return false;
    }
    const char *obstacle = libraries_load();
    if (obstacle || !can_join(thread) || !process_open_target(thread)) {
        fprintf(stderr, "moonstep: cannot debug a Lua state: %s\n",
                obstacle ? obstacle : "not enough memory");
        return false;
    }
    token_capture_environment();
    if (!process_is_listening()) {
        standard_error_remember();
    }
    process_accept_invitation(invitation);
    idle_prepare(thread);
    module_inject(thread, EVENT_JOIN);
    return true;
}

/* Pushes an option, which must be nil or of this type. Returns whether it was given. */
static bool push_option(lua_State *thread, const char *name, int type) {
    lua_getfield(thread, 1, name);
    if (!lua_isnil(thread, -1) && lua_type(thread, -1) != type) {
        luaL_error(thread, "option '%s' must be a %s, not a %s", name, lua_typename(thread, type),
                   luaL_typename(thread, -1));
    }
    return !lua_isnil(thread, -1);
}

static long long read_port(lua_State *thread) {
    lua_Number port = push_option(thread, "port", LUA_TNUMBER) ? lua_tonumber(thread, -1) : 0;
    if (!(port > INT_MIN && port < INT_MAX) || port != (int)port) {
        luaL_error(thread, "option 'port' must be a whole number from 0 to 65535");
    }
    return (long long)port;
}

/* A misspelt `token_file` would otherwise leave the port without its token. */
static void check_option_names(lua_State *thread) {
    static const char *const names[] = {"host", "port", "wait", "token_file", "crash_dir"};
    for (lua_pushnil(thread); lua_next(thread, 1); lua_pop(thread, 1)) {
        const char *name = lua_type(thread, -2) == LUA_TSTRING ? lua_tostring(thread, -2) : "?";
        size_t index = 0;
        while (index < COUNT_OF(names) && strcmp(name, names[index]) != 0) {
            index++;
        }
        if (index == COUNT_OF(names)) {
            luaL_error(thread,
                       "unknown option '%s': give host, port, wait, token_file or crash_dir", name);
        }
    }
}

static const char *read_string(lua_State *thread, const char *name) {
    return push_option(thread, name, LUA_TSTRING) ? lua_tostring(thread, -1) : NULL;
}

static int listen_from_lua(lua_State *thread) {
    if (lua_isnoneornil(thread, 1)) {
        lua_settop(thread, 0);
        lua_newtable(thread);
    }
    luaL_checktype(thread, 1, LUA_TTABLE);
    /* Whatever else is wrong with the options, the token must not be lost. */
    lua_getfield(thread, 1, "token_file");
    if (!lua_isnil(thread, -1)) {
        process_expect_token_file();
    }
    lua_pop(thread, 1);
    check_option_names(thread);
    const char *host = read_string(thread, "host");
    long long wanted_port = read_port(thread);
    ListenOptions options = {.token_file = read_string(thread, "token_file")};
    options.waits = push_option(thread, "wait", LUA_TBOOLEAN) && lua_toboolean(thread, -1);
    const char *crash_folder = read_string(thread, "crash_dir");
    if (crash_folder && !crash_folder[0]) {
        luaL_error(thread, "option 'crash_dir' must name a folder");
    }
    bool needs_port = !crash_folder || host || options.token_file || options.waits ||
                      push_option(thread, "port", LUA_TNUMBER);

    Text error = {0};
    bool is_ready = address_set(&options.address, host, wanted_port, &error) &&
                    (!crash_folder || module_save_crashes(thread, crash_folder, &error));
    int port = !is_ready ? -1 : needs_port ? module_listen(thread, &options, &error) : 0;
    char message[ERROR_CAPACITY];
    snprintf(message, sizeof message, "%s", text_string(&error));
    text_free(&error);
    if (port >= 0) {
        lua_pushinteger(thread, port);
        return 1;
    }
    lua_pushnil(thread);
    lua_pushstring(thread, message);
    return 2;
}

static int stop_from_lua(lua_State *thread) {
    process_stop_listening();
    module_inject(thread, EVENT_JOIN);
    return 0;
}

static int break_from_lua(lua_State *thread) {
    module_inject(thread, EVENT_BREAK);
    return 0;
}

static int poll_from_lua(lua_State *thread) {
    module_inject(thread, EVENT_POLL);
    return 0;
}

/* Gives what debug.traceback would: any error but a string keeps its identity. */
static int handle_error(lua_State *thread) {
    lua_settop(thread, 1);
    module_inject(thread, EVENT_UNHANDLED);
    if (lua_type(thread, 1) == LUA_TSTRING) {
        compat_push_traceback(thread, thread, lua_tostring(thread, 1), 1);
    }
    return 1;
}

/* A plain C function runs in this one's frame, so that its traceback is the usual one. */
static int run_guarded_handler(lua_State *thread) {
    lua_settop(thread, 1);
    module_inject(thread, EVENT_UNHANDLED);
    lua_CFunction plain = lua_tocfunction(thread, lua_upvalueindex(1));
    if (plain && !lua_getupvalue(thread, lua_upvalueindex(1), 1)) {
        return plain(thread);
    }
    lua_pushvalue(thread, lua_upvalueindex(1));
    lua_pushvalue(thread, 1);
    lua_call(thread, 1, 1);
    return 1;
}

static int guard_handler(lua_State *thread) {
    luaL_checktype(thread, 1, LUA_TFUNCTION);
    lua_settop(thread, 1);
    lua_pushcclosure(thread, run_guarded_handler, 1);
    return 1;
}

int module_open(lua_State *thread) {
    static const luaL_Reg functions[] = {
        {"listen", listen_from_lua}, {"stop", stop_from_lua},    {"breakpoint", break_from_lua},
        {"poll", poll_from_lua},     {"on_error", handle_error}, {"guard", guard_handler},
    };
    /* The host may be about to lose its way to the libraries, as by chroot. */
    if (libraries_load()) {
        return luaL_error(thread, "%s", libraries_load());
    }
    token_capture_environment();
    compat_prepare(thread); /* on_error needs it even with no server. */
    module_inherit_crash_folder(thread, !target_of(thread));
    if (process_is_listening() && can_join(thread) && process_open_target(thread)) {
        idle_prepare(thread);
    }
    lua_newtable(thread);
    for (size_t index = 0; index < COUNT_OF(functions); index++) {
        lua_pushcfunction(thread, functions[index].func);
        lua_setfield(thread, -2, functions[index].name);
    }
    lua_pushliteral(thread, MOONSTEP_VERSION);
    lua_setfield(thread, -2, "version");
    return 1;
}

static int provide_module(lua_State *thread) {
    if (compat_raw_get_field(thread, LUA_REGISTRYINDEX, "_LOADED") == LUA_TTABLE) {
        lua_pushcfunction(thread, module_open);
        lua_call(thread, 0, 1);
        lua_setfield(thread, -2, "moonstep");
    }
    return 0;
}

void module_provide(lua_State *thread) {
    if (compat_protect(thread, provide_module, NULL) != LUA_OK) {
        lua_pop(thread, 1);
    }
}

#include "command/run.h"

#include <signal.h>

#include "lauxlib.h"

/* A signal handler has no context. This belongs to the program, and is not part of the library. */
static lua_State *volatile interruptible;

static void raise_interruption(lua_State *state, lua_Debug *record) {
    (void)record;
    lua_sethook(state, NULL, 0, 0);
    luaL_error(state, "interrupted!");
}

static void on_interrupt(int number) {
    (void)number;
    lua_sethook(interruptible, raise_interruption,
                LUA_MASKCALL | LUA_MASKRET | LUA_MASKLINE | LUA_MASKCOUNT, 1);
}

static int add_traceback(lua_State *state) {
    const char *message = lua_tostring(state, 1);
    if (message == NULL && luaL_callmeta(state, 1, "__tostring") &&
        lua_type(state, -1) == LUA_TSTRING) {
        return 1;
    }
    if (message == NULL) {
        message = lua_pushfstring(state, "(error object is a %s value)", luaL_typename(state, 1));
    }
    luaL_traceback(state, state, message, 1);
    return 1;
}

int run_call(lua_State *state, int argument_count, int result_count) {
    int handler = lua_gettop(state) - argument_count;
    lua_pushcfunction(state, add_traceback);
    lua_insert(state, handler);

    /* The handler lasts for one signal, so a second Ctrl-C ends a program that is stuck in C. */
    struct sigaction action = {.sa_handler = on_interrupt, .sa_flags = SA_RESETHAND};
    interruptible = state;
    sigaction(SIGINT, &action, NULL);
    int status = lua_pcall(state, argument_count, result_count, handler);
    signal(SIGINT, SIG_DFL);

    lua_remove(state, handler);
    return status;
}

bool run_report(lua_State *state, const char *program, int status) {
    if (status == LUA_OK) {
        return true;
    }
    if (program != NULL) {
        fprintf(stderr, "%s: ", program);
    }
    bool is_text = lua_type(state, -1) == LUA_TSTRING;
    fprintf(stderr, "%s\n", is_text ? lua_tostring(state, -1) : "(error message not a string)");
    fflush(stderr);
    lua_pop(state, 1);
    return false;
}

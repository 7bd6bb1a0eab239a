#include "command/run.h"

#include "lauxlib.h"
#include "platform/tty.h"

/* The state that Ctrl-C interrupts. A signal handler has no other way to find it. */
static lua_State *volatile foreground;

/* An object that can describe itself chooses its whole report. Any other error gets a traceback. */
static int write_report(lua_State *state) {
    if (!lua_isstring(state, 1)) {
        bool has_own_report =
            luaL_callmeta(state, 1, "__tostring") && lua_type(state, 2) == LUA_TSTRING;
        if (has_own_report) {
            return 1;
        }
        lua_pushfstring(state, "(error object is a %s value)", luaL_typename(state, 1));
    }
    luaL_traceback(state, state, lua_tostring(state, -1), 1);
    return 1;
}

void run_prepare(lua_State *state) {
    lua_settop(state, RUN_HANDLER_SLOT - 1);
    lua_pushcfunction(state, write_report);
    foreground = state;
}

/* A signal handler may not raise an error, so it leaves that to this hook, at the next event. */
static void interrupt_from_hook(lua_State *state, lua_Debug *event) {
    (void)event;
    lua_sethook(state, NULL, 0, 0);
    luaL_error(state, "interrupted!");
}

static void request_interrupt(int signal_number) {
    (void)signal_number;
    int every_event = LUA_MASKCALL | LUA_MASKRET | LUA_MASKLINE | LUA_MASKCOUNT;
    lua_sethook(foreground, interrupt_from_hook, every_event, 1);
}

int run_call(lua_State *state, int argument_count, int result_count) {
    tty_handle_next_interrupt(request_interrupt);
    int status = lua_pcall(state, argument_count, result_count, RUN_HANDLER_SLOT);
    tty_handle_next_interrupt(NULL);
    return status;
}

bool run_report(lua_State *state, const char *program, int status) {
    if (status != LUA_OK) {
        const char *text = lua_type(state, -1) == LUA_TSTRING ? lua_tostring(state, -1) : NULL;
        fprintf(stderr, "%s%s%s\n", program ? program : "", program ? ": " : "",
                text ? text : "(error message not a string)");
        fflush(stderr);
        lua_pop(state, 1);
    }
    return status == LUA_OK;
}

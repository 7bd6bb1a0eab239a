#include "command/repl.h"

#include <string.h>

#include "command/editor.h"
#include "command/run.h"
#include "lauxlib.h"
#include "library/io/read.h"
#include "platform/tty.h"

/* The stack while an entry is read and run. */
enum {
    EDITOR = RUN_HANDLER_SLOT + 1, /* Nil unless the input is a terminal. */
    ENTRY,
    CHUNK,
};

/* Input that no terminal has shown is echoed, so that the output reads as a transcript. */
static bool push_plain_line(lua_State *state, const char *prompt) {
    fputs(prompt, stdout);
    fflush(stdout);
    bool found = io_push_line(state, stdin, false);
    if (found && !tty_is_terminal(stdin)) {
        puts(lua_tostring(state, -1));
        fflush(stdout);
    }
    return found;
}

/* Pushes the next line, or "" and returns false at the end of the input. */
static bool push_line(lua_State *state, LineEditor *editor, const char *variable,
                      const char *default_prompt) {
    int slot = lua_gettop(state) + 1;
    const char *prompt = lua_getglobal(state, variable) == LUA_TNIL
                             ? default_prompt
                             : luaL_tolstring(state, -1, NULL);
    bool found = editor ? editor_push_line(state, editor, prompt) : push_plain_line(state, prompt);
    lua_copy(state, -1, slot);
    lua_settop(state, slot);
    return found;
}

/* Compiles `prefix` and the entry into CHUNK. */
static int compile_entry(lua_State *state, const char *prefix) {
    lua_settop(state, ENTRY);
    lua_pushstring(state, prefix);
    lua_pushvalue(state, ENTRY);
    lua_concat(state, 2);
    int status =
        luaL_loadbuffer(state, lua_tostring(state, CHUNK), lua_rawlen(state, CHUNK), "=stdin");
    lua_replace(state, CHUNK);
    return status;
}

static bool is_incomplete(lua_State *state, int status) {
    static const char ending[] = "<eof>";
    if (status != LUA_ERRSYNTAX) {
        return false;
    }
    size_t length;
    const char *message = lua_tolstring(state, CHUNK, &length);
    return length >= strlen(ending) && strcmp(message + length - strlen(ending), ending) == 0;
}

/* Compiles the line in ENTRY as an expression, or else as statements that may take more lines. */
static int complete_entry(lua_State *state, LineEditor *editor) {
    if (lua_tostring(state, ENTRY)[0] == '=') { /* Lua 5.2's way to print. */
        lua_pushfstring(state, "return %s", lua_tostring(state, ENTRY) + 1);
        lua_replace(state, ENTRY);
    }
    if (compile_entry(state, "return ") == LUA_OK) {
        return LUA_OK;
    }
    int status = compile_entry(state, "");
    while (is_incomplete(state, status)) {
        lua_pushvalue(state, ENTRY);
        lua_pushliteral(state, "\n");
        if (!push_line(state, editor, "_PROMPT2", ">> ")) {
            lua_settop(state, CHUNK);
            break;
        }
        lua_concat(state, 3);
        lua_replace(state, ENTRY);
        status = compile_entry(state, "");
    }
    return status;
}

static int print_results(lua_State *state) {
    int count = lua_gettop(state) - ENTRY;
    if (count == 0) {
        return LUA_OK;
    }
    luaL_checkstack(state, LUA_MINSTACK, "too many results to print");
    lua_getglobal(state, "print");
    lua_insert(state, CHUNK);
    int status = lua_pcall(state, count, 0, 0);
    if (status != LUA_OK) {
        lua_pushfstring(state, "error calling 'print' (%s)", lua_tostring(state, -1));
    }
    return status;
}

void repl_run(lua_State *state) {
    lua_settop(state, RUN_HANDLER_SLOT);
    LineEditor *editor =
        tty_is_terminal(stdin) && tty_is_terminal(stdout) ? editor_push(state) : NULL;
    lua_settop(state, EDITOR);
    for (; push_line(state, editor, "_PROMPT", "> "); lua_settop(state, EDITOR)) {
        int status = complete_entry(state, editor);
        if (editor && lua_rawlen(state, ENTRY) > 0) {
            line_editor_remember(editor, lua_tostring(state, ENTRY));
        }
        if (status == LUA_OK) {
            status = run_call(state, 0, LUA_MULTRET);
        }
        run_report(state, NULL, status == LUA_OK ? print_results(state) : status);
    }
    lua_settop(state, RUN_HANDLER_SLOT);
    putchar('\n');
    fflush(stdout);
}

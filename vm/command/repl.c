#include "command/repl.h"

#include <histedit.h>
#include <locale.h>
#include <string.h>
#include <unistd.h>

#include "command/run.h"
#include "lauxlib.h"
#include "library/io/read.h"

enum {
    HISTORY_LENGTH = 1000
};

/* The stack while an entry is read and run. */
enum {
    EDITOR = 1, /* Closed when the prompt ends, by an error too. */
    ENTRY,
    CHUNK,
};

typedef struct Editor {
    EditLine *line; /* NULL unless the input is a terminal. */
    History *history;
    locale_t locale; /* UTF-8, or libedit would drop all but ASCII. The program keeps its own. */
    const char *prompt;
} Editor;

static const char *current_prompt(EditLine *line) {
    Editor *editor;
    el_get(line, EL_CLIENTDATA, &editor);
    return editor->prompt;
}

static int editor_close(lua_State *state) {
    Editor *editor = lua_touserdata(state, 1);
    if (editor->line != NULL) {
        el_end(editor->line);
    }
    if (editor->history != NULL) {
        history_end(editor->history);
    }
    if (editor->locale != NULL) {
        freelocale(editor->locale);
    }
    return 0;
}

static void editor_configure(Editor *editor) {
    HistEvent event;
    history(editor->history, &event, H_SETSIZE, HISTORY_LENGTH);
    el_set(editor->line, EL_CLIENTDATA, editor);
    el_set(editor->line, EL_PROMPT, current_prompt);
    el_set(editor->line, EL_HIST, history, editor->history);
    el_set(editor->line, EL_EDITOR, "emacs");
    el_set(editor->line, EL_SIGNAL, 1);
    el_source(editor->line, NULL);
}

static bool editor_start(Editor *editor) {
    editor->locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    locale_t program_locale = uselocale(editor->locale);
    editor->history = history_init();
    editor->line = el_init("moonstep", stdin, stdout, stderr);
    bool has_started = editor->line != NULL && editor->history != NULL;
    if (has_started) {
        editor_configure(editor);
    }
    uselocale(program_locale);
    return has_started;
}

static Editor *editor_push(lua_State *state) {
    static const luaL_Reg metamethods[] = {{"__close", editor_close}, {NULL, NULL}};
    Editor *editor = lua_newuserdatauv(state, sizeof *editor, 0);
    *editor = (Editor){0};
    luaL_newlib(state, metamethods);
    lua_setmetatable(state, -2);
    lua_toclose(state, -1);
    if (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && !editor_start(editor)) {
        luaL_error(state, "cannot start the line editor");
    }
    return editor;
}

static bool push_edited_line(lua_State *state, Editor *editor) {
    int length;
    fflush(stdout);
    locale_t program_locale = uselocale(editor->locale);
    /* libedit would show the prompt first, and a key pressed at once could lose its meaning. */
    el_set(editor->line, EL_PREP_TERM, 1);
    const char *line = el_gets(editor->line, &length);
    uselocale(program_locale);
    lua_pushlstring(state, line, line == NULL ? 0 : strcspn(line, "\n"));
    return line != NULL;
}

/* Input that no terminal has shown is echoed, so that the output reads as a transcript. */
static bool push_plain_line(lua_State *state, const Editor *editor) {
    fputs(editor->prompt, stdout);
    fflush(stdout);
    bool found = io_push_line(state, stdin, false);
    if (found && !isatty(STDIN_FILENO)) {
        puts(lua_tostring(state, -1));
        fflush(stdout);
    }
    return found;
}

/* Pushes the next line, or "" and returns false at the end of the input. */
static bool push_line(lua_State *state, Editor *editor, const char *variable,
                      const char *default_prompt) {
    int slot = lua_gettop(state) + 1;
    editor->prompt = lua_getglobal(state, variable) == LUA_TNIL ? default_prompt
                                                                : luaL_tolstring(state, -1, NULL);
    bool found =
        editor->line == NULL ? push_plain_line(state, editor) : push_edited_line(state, editor);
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
static int complete_entry(lua_State *state, Editor *editor) {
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

static void remember(const Editor *editor, const char *entry) {
    if (editor->history != NULL && entry[0] != '\0') {
        HistEvent event;
        locale_t program_locale = uselocale(editor->locale);
        history(editor->history, &event, H_ENTER, entry);
        uselocale(program_locale);
    }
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
    lua_settop(state, 0);
    Editor *editor = editor_push(state);
    for (; push_line(state, editor, "_PROMPT", "> "); lua_settop(state, EDITOR)) {
        int status = complete_entry(state, editor);
        remember(editor, lua_tostring(state, ENTRY));
        if (status == LUA_OK) {
            status = run_call(state, 0, LUA_MULTRET);
        }
        run_report(state, NULL, status == LUA_OK ? print_results(state) : status);
    }
    lua_settop(state, 0);
    putchar('\n');
    fflush(stdout);
}

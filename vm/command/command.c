/* The order in which the command line's parts run: section 7 of the manual. */
#include <stdlib.h>
#include <string.h>

#include "command/options.h"
#include "command/repl.h"
#include "command/run.h"
#include "lauxlib.h"
#include "lualib.h"
#include "moonstep_command.h"
#include "platform/life_cycle.h"
#include "platform/tty.h"

typedef struct CommandRun {
    ParsedOptions options;
    const CommandExtension *extension;
} CommandRun;

/* Tools read the language's version from the start of this line. */
static void print_version(void) {
    puts(LUA_RELEASE "  Moonstep " MOONSTEP_VERSION ", for the language by Lua.org, PUC-Rio");
    fflush(stdout);
}

/* The script's name has index 0, or the program's if there is no script. */
static void set_arg_table(lua_State *state, const ParsedOptions *options) {
    lua_newtable(state);
    for (int index = 0; index < options->word_count; index++) {
        lua_pushstring(state, options->words[index]);
        lua_rawseti(state, -2, index - options->script);
    }
    lua_setglobal(state, "arg");
}

/* Runs the chunk that a load with this status has pushed. */
static bool run_loaded(lua_State *state, const ParsedOptions *options, int status) {
    return run_report(state, options->program, status == LUA_OK ? run_call(state, 0, 0) : status);
}

static bool run_text(lua_State *state, const ParsedOptions *options, const char *text,
                     const char *chunk_name) {
    return run_loaded(state, options, luaL_loadbuffer(state, text, strlen(text), chunk_name));
}

static bool run_init(lua_State *state, const ParsedOptions *options) {
    static const char *const chunk_names[] = {"=LUA_INIT" LUA_VERSUFFIX, "=LUA_INIT"};
    for (size_t index = 0; index < sizeof chunk_names / sizeof *chunk_names; index++) {
        const char *value = getenv(chunk_names[index] + 1);
        if (value != NULL) {
            return value[0] == '@' ? run_loaded(state, options, luaL_loadfile(state, value + 1))
                                   : run_text(state, options, value, chunk_names[index]);
        }
    }
    return true;
}

/* `request` is "global=module", or a module whose global is its name without a "-version". */
static bool run_require(lua_State *state, const ParsedOptions *options, const char *request) {
    const char *equals = strchr(request, '=');
    const char *global =
        lua_pushlstring(state, request, strcspn(request, equals == NULL ? "-" : "="));
    lua_getglobal(state, "require");
    lua_pushstring(state, equals == NULL ? request : equals + 1);
    int status = run_call(state, 1, 1);
    if (status == LUA_OK) {
        lua_setglobal(state, global);
    }
    bool succeeded = run_report(state, options->program, status);
    lua_pop(state, 1);
    return succeeded;
}

static bool run_actions(lua_State *state, const ParsedOptions *options) {
    bool succeeded = true;
    for (int index = 0; succeeded && index < options->action_count; index++) {
        Action action = options->actions[index];
        if (action.letter == 'e') {
            succeeded = run_text(state, options, action.value, "=(command line)");
        } else if (action.letter == 'l') {
            succeeded = run_require(state, options, action.value);
        } else {
            lua_warning(state, "@on", false);
        }
    }
    return succeeded;
}

/* They come from `arg`, which earlier code may have changed. */
static int push_script_arguments(lua_State *state) {
    if (lua_getglobal(state, "arg") != LUA_TTABLE) {
        luaL_error(state, "'arg' is not a table");
    }
    int table = lua_gettop(state);
    lua_Integer count = luaL_len(state, table);
    luaL_checkstack(state, count < 0 || count > LUAI_MAXSTACK ? LUAI_MAXSTACK : (int)count + 1,
                    "too many arguments to script");
    for (int index = 1; index <= count; index++) {
        lua_rawgeti(state, table, index);
    }
    lua_remove(state, table);
    return (int)count;
}

static bool run_script(lua_State *state, const ParsedOptions *options) {
    int status =
        luaL_loadfile(state, options->script_is_stdin ? NULL : options->words[options->script]);
    if (status == LUA_OK) {
        status = run_call(state, push_script_arguments(state), 0);
    }
    return run_report(state, options->program, status);
}

static void interact(lua_State *state, const CommandExtension *extension) {
    if (extension->interact != NULL) {
        extension->interact(extension->context, state);
    }
    repl_run(state);
}

static bool run_everything(lua_State *state, const CommandRun *command) {
    const ParsedOptions *options = &command->options;
    if (!(options->ignores_environment || run_init(state, options)) ||
        !run_actions(state, options) || (options->script != 0 && !run_script(state, options))) {
        return false;
    }
    if (options->is_interactive) {
        interact(state, command->extension);
    } else if (options->script == 0 && !options->has_statement && !options->shows_version) {
        if (tty_is_terminal(stdin)) {
            print_version();
            interact(state, command->extension);
        } else {
            /* As with lua5.4, a failure here does not change the exit code. After `-`, it does. */
            run_loaded(state, options, luaL_loadfile(state, NULL));
        }
    }
    return true;
}

static void notify_exit(int exit_code, void *context) {
    const CommandExtension *extension = ((const CommandRun *)context)->extension;
    extension->finish(extension->context, exit_code);
}

static int protected_main(lua_State *state) {
    CommandRun *command = lua_touserdata(state, 1);
    const CommandExtension *extension = command->extension;
    run_prepare(state);
    if (command->options.shows_version) {
        print_version();
    }
    if (command->options.ignores_environment) {
        lua_pushboolean(state, true);
        lua_setfield(state, LUA_REGISTRYINDEX, "LUA_NOENV");
    }
    luaL_openlibs(state);
    set_arg_table(state, &command->options);
    lua_gc(state, LUA_GCRESTART);
    lua_gc(state, LUA_GCGEN, 0, 0);

    if (extension->start != NULL) {
        extension->start(extension->context, state);
    }
    if (extension->finish != NULL) {
        life_cycle_on_exit(notify_exit, command);
    }
    lua_pushboolean(state, run_everything(state, command));
    return 1;
}

void command_main(int argc, char **argv, const CommandExtension *extension) {
    static const CommandExtension no_extension = {0};
    extension = extension == NULL ? &no_extension : extension;
    CommandRun command = {options_parse(argc, argv, extension), extension};
    lua_State *state = luaL_newstate();
    if (state == NULL) {
        fprintf(stderr, "%s: cannot create state: not enough memory\n", command.options.program);
        exit(EXIT_FAILURE);
    }
    lua_gc(state, LUA_GCSTOP); /* Opening the libraries makes almost no garbage. */
    lua_pushcfunction(state, protected_main);
    lua_pushlightuserdata(state, &command);
    bool succeeded = run_report(state, command.options.program, lua_pcall(state, 1, 1, 0)) &&
                     lua_toboolean(state, -1);
    lua_close(state);
    free(command.options.actions);
    exit(succeeded ? EXIT_SUCCESS : EXIT_FAILURE);
}

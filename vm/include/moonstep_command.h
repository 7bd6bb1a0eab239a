/* The command line of `lua5.4`: its options, LUA_INIT, the script, Ctrl-C and the REPL.
 *
 * A program adds its own long options and learns when the state starts and when the process ends.
 * All of it runs on the main OS thread.
 */
#ifndef MOONSTEP_COMMAND_H
#define MOONSTEP_COMMAND_H

#include <stdbool.h>

#include "lua.h"

/* A long option, accepted anywhere before the script. A value follows after a space or `=`. */
typedef struct CommandOption {
    const char *name;       /* Such as "--listen". */
    const char *value_name; /* Such as "[HOST:]PORT", or NULL if it takes no value. */
    const char *help;       /* One short line for the usage text. */

    /* Returns NULL, or why the value is refused. It runs before the state exists. */
    const char *(*apply)(void *context, const char *value);
} CommandOption;

/* Any member may be NULL. */
typedef struct CommandExtension {
    const char *version;          /* The line that `--version` prints. `--help` is built in too. */
    const CommandOption *options; /* Ends with a NULL name. */

    /* The libraries are open and `arg` is set, but no Lua has run. It runs in protected mode: an
     * error that it raises is printed, and the program fails. */
    void (*start)(void *context, lua_State *state);

    /* The REPL begins. From here on, an error no longer ends the program. */
    void (*interact)(void *context, lua_State *state);

    /* The process is ending after `start`: the state has been closed, or os.exit was called. */
    void (*finish)(void *context, int exit_code);

    void *context;
} CommandExtension;

/* Runs the command line and exits. `extension` may be NULL. */
_Noreturn void command_main(int argc, char **argv, const CommandExtension *extension);

#endif

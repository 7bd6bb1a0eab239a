/* Runs Lua code for the command line, and tells the user how it failed. Main OS thread only.
 *
 * The command's one C frame keeps a message handler in its first slot, for every call that it
 * makes.
 */
#ifndef MOONSTEP_COMMAND_RUN_H
#define MOONSTEP_COMMAND_RUN_H

#include <stdbool.h>

#include "lua.h"

enum {
    RUN_HANDLER_SLOT = 1
};

/* Empties the current frame, and puts the message handler in it. */
void run_prepare(lua_State *state);

/* lua_pcall, with a traceback for an error, and with Ctrl-C to interrupt it. */
int run_call(lua_State *state, int argument_count, int result_count);

/* Says whether `status` is LUA_OK. If not, pops the error and prints it after `program`, which may
 * be NULL. */
bool run_report(lua_State *state, const char *program, int status);

#endif

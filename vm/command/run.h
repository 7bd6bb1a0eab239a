/* Calls Lua code for the command line, with a traceback on errors and Ctrl-C to interrupt it.
 * Main OS thread only.
 */
#ifndef MOONSTEP_COMMAND_RUN_H
#define MOONSTEP_COMMAND_RUN_H

#include <stdbool.h>

#include "lua.h"

/* lua_pcall. */
int run_call(lua_State *state, int argument_count, int result_count);

/* Says whether `status` is LUA_OK. If not, pops the error and prints it after `program`, which may
 * be NULL. */
bool run_report(lua_State *state, const char *program, int status);

#endif

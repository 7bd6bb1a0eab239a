/* The interactive prompt. Main OS thread only. */
#ifndef MOONSTEP_COMMAND_REPL_H
#define MOONSTEP_COMMAND_REPL_H

#include "lua.h"

/* Reads, runs and prints until the input ends. It uses the whole stack of the current function. */
void repl_run(lua_State *state);

#endif

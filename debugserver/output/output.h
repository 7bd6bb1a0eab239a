/* Mirrors what the program writes to its standard streams in the client's console.
 *
 * The program's own writing is left as it is. Only the OS thread that is running a state may pass
 * it here.
 */
#ifndef MOONSTEP_OUTPUT_OUTPUT_H
#define MOONSTEP_OUTPUT_OUTPUT_H

#include <stdio.h>

#include "compat/compat.h"

/* Whether a client wants the output. One atomic load while there is none. */
bool output_is_wanted(void);

/* Takes one piece that the running C function writes to any stream. The pieces of one call make one
 * event, which NULL `bytes` sends. Does not raise. */
void output_mirror(lua_State *thread, FILE *stream, const char *bytes, size_t length);

/* For a stock Lua, which does not report its output: replaces print, io.write and file:write with
 * stand-ins that do. They stay for the life of the state, so that their identity never changes
 * while it runs. Does not raise, and does nothing the second time. */
void output_install_stand_ins(lua_State *thread);

#endif

/* Reading Lua values from a C stream, on the OS thread that is running the state. */
#ifndef MOONSTEP_LIBRARY_IO_READ_H
#define MOONSTEP_LIBRARY_IO_READ_H

#include <stdbool.h>
#include <stdio.h>

#include "lua.h"

/* Pushes the next line. At the end of the file it pushes "" and returns false. */
bool io_push_line(lua_State *state, FILE *file, bool keeps_newline);

/* Pushes the results of file:read for the `count` formats from index `first`, and counts them. */
int io_read_formats(lua_State *state, FILE *file, int first, int count);

#endif

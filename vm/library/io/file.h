/* File handles and their methods. Only the OS thread that is running the state may call these. */
#ifndef MOONSTEP_LIBRARY_IO_FILE_H
#define MOONSTEP_LIBRARY_IO_FILE_H

#include <stdbool.h>

#include "lauxlib.h"

void file_register_metatable(lua_State *state);

/* Pushes a closed handle. It is made before its stream opens, so no error can lose the stream. */
luaL_Stream *file_push(lua_State *state);

/* Gives the handle its stream, and says whether there is one. */
static inline bool file_attach(luaL_Stream *handle, FILE *stream, lua_CFunction close) {
    *handle = (luaL_Stream){stream, stream == NULL ? NULL : close};
    return stream != NULL;
}

/* The stream of the open handle that is argument 1. */
FILE *file_check(lua_State *state);

/* file:close. */
int file_close_handle(lua_State *state);

/* Writes the arguments from `first` to `last`. Returns the handle at `handle`, or a failure. */
int file_write_arguments(lua_State *state, FILE *stream, int handle, int first, int last);

/* Replaces the formats after argument 1 by an iterator over the handle that is argument 1. */
void file_push_lines(lua_State *state, bool closes_at_end);

#endif

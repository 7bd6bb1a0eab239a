/* The parts of standard libraries that have a file of their own, for each library's main file.
 * Only the OS thread that is running the state may call them.
 */
#ifndef MOONSTEP_LIBRARY_PARTS_H
#define MOONSTEP_LIBRARY_PARTS_H

#include "lua.h"

int base_dofile(lua_State *state);
int base_load(lua_State *state);
int base_loadfile(lua_State *state);

int debug_gethook(lua_State *state);
int debug_sethook(lua_State *state);

/* The thread that a debug function is about: its first argument if that is one, else the caller.
 * `*skipped` becomes the number of arguments that this took. */
lua_State *debug_target_thread(lua_State *state, int *skipped);

/* Adds `random` and `randomseed` to the table on top. */
void math_add_random(lua_State *state);

int os_date(lua_State *state);
int os_difftime(lua_State *state);
int os_time(lua_State *state);

typedef enum NativeStatus {
    NATIVE_LOADED,
    NATIVE_NO_LIBRARY,
    NATIVE_NO_FUNCTION,
} NativeStatus;

/* Prepares the state to keep shared libraries open until it closes. */
void package_native_open(lua_State *state);

/* Pushes a shared library's function, or an error message. The name "*" only links the library, for
 * others to use its symbols, and pushes true. */
NativeStatus package_native_load(lua_State *state, const char *path, const char *function_name);

int string_find(lua_State *state);
int string_format(lua_State *state);
int string_gmatch(lua_State *state);
int string_gsub(lua_State *state);
int string_match(lua_State *state);
int string_pack(lua_State *state);
int string_packsize(lua_State *state);
int string_unpack(lua_State *state);

/* Sorts the first `count` elements of argument 1, by the function or nil that is argument 2. */
void table_sort_elements(lua_State *state, size_t count);

#endif

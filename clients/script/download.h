/* A snapshot's file, as an object for script/snapshots.lua. For the thread that runs the state. */
#ifndef MOONSTEP_SCRIPT_DOWNLOAD_H
#define MOONSTEP_SCRIPT_DOWNLOAD_H

#include <lua.h>

/* Takes a path, and gives an object with the methods `add`, `finish` and `discard`. With no path
 * it has `report(progress, subject, earlier_path)` in place of `finish`. */
int script_download(lua_State *state);

/* Takes a path, a function for progress and a later path, and gives the report on the heap. */
int script_heap(lua_State *state);

#endif

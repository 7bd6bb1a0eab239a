/* A snapshot's file, as an object for script/snapshots.lua. For the thread that runs the state. */
#ifndef MOONSTEP_SCRIPT_DOWNLOAD_H
#define MOONSTEP_SCRIPT_DOWNLOAD_H

#include <lua.h>

/* Takes a path, and gives an object with the methods `add`, `finish` and `discard`. */
int script_download(lua_State *state);

#endif

/* require("moonstep.client"): the client library, bound for whichever Lua this is compiled against.
 * The C part moves messages. The Lua files beside it, which are built in, give them meaning. */
#ifndef MOONSTEP_SCRIPT_MODULE_H
#define MOONSTEP_SCRIPT_MODULE_H

#include <lua.h>

__attribute__((visibility("default"))) int luaopen_moonstep_client(lua_State *state);

#endif

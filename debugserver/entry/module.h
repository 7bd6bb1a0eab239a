/* require("moonstep"), on any Lua. For the OS thread that is running the state. */
#ifndef MOONSTEP_ENTRY_MODULE_H
#define MOONSTEP_ENTRY_MODULE_H

#include "engine/compat/compat.h"
#include "transport/address.h"

int module_open(lua_State *thread);

/* Brings the state under the debugger, and starts the server unless it is running. With `wait`, it
 * returns once a client has configured it. Gives the port, or -1 and an error. Does not raise. */
int module_listen(lua_State *thread, const Address *address, bool wait, Text *error);

/* Tells the debugger of a call from the program, if the state is under it. */
void module_inject(lua_State *thread, unsigned kinds);

#endif

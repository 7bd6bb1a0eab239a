/* require("moonstep"), on any Lua. For the OS thread that is running the state. */
#ifndef MOONSTEP_ENTRY_MODULE_H
#define MOONSTEP_ENTRY_MODULE_H

#include "engine/compat/compat.h"
#include "transport/invitation.h"

/* The field of the registry in which our VM leaves its module_open. */
#define MODULE_BUILT_IN_KEY "moonstep.built_in"

int module_open(lua_State *thread);

/* Puts the module in package.loaded, so that a later `require` loads no second copy from another
 * path. Does not raise. */
void module_provide(lua_State *thread);

typedef struct ListenOptions {
    Address address;
    const char *token_file; /* It may be NULL. */
    bool waits;             /* Until a client has configured the state. */
} ListenOptions;

/* Brings the state under the debugger, and starts the server unless it is running. Gives the port,
 * or -1 and an error. Does not raise. */
int module_listen(lua_State *thread, const ListenOptions *options, Text *error);

/* Has the state save its crashes, in `folder` or with NULL in the process's. No port is opened. */
bool module_save_crashes(lua_State *thread, const char *folder, Text *error);

/* The same, if the process or its environment names a folder. Gives whether the state has joined.
 * It takes longer if the host may have cleared its environment by now, as nginx does. */
bool module_inherit_crash_folder(lua_State *thread, bool may_be_cleared);

/* Brings the state under the debugger that has given the invitation, and returns once that has set
 * its breakpoints. If it has gone, and no port is open, this gives false and does nothing. Does not
 * raise. */
bool module_accept_invitation(lua_State *thread, const Invitation *invitation);

/* Tells the debugger of a call from the program, if the state is under it. */
void module_inject(lua_State *thread, unsigned kinds);

#endif

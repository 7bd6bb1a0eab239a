/* `moonstep --snapshot FILE`: serves a saved state to one client. For the main thread. */
#ifndef MOONSTEP_ENTRY_VIEWER_H
#define MOONSTEP_ENTRY_VIEWER_H

#include "entry/module.h"

/* The state is new. It ends the process once the client has left, or after it has printed why it
 * cannot begin. */
_Noreturn void viewer_run(lua_State *thread, const char *path, ListenOptions options);

#endif

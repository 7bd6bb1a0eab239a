/* Serves a state while its host waits for events: in nginx, Neovim and any program that uses luv.
 *
 * These hosts are known to have their state at rest then. Another may run it on a second thread, or
 * wait in the middle of using it, and so must call moonstep.poll itself.
 */
#ifndef MOONSTEP_ENTRY_IDLE_H
#define MOONSTEP_ENTRY_IDLE_H

#include "engine/compat/compat.h"

/* For the OS thread that is running a state which has a target. It does not raise. */
void idle_prepare(lua_State *thread);

#endif

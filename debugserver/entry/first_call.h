/* Brings a new state under the debugger that has invited its process, or is attached to it.
 *
 * That happens at the state's first call of a Lua function. By then the host has opened its
 * libraries and added its own, and none of the program has run.
 */
#ifndef MOONSTEP_ENTRY_FIRST_CALL_H
#define MOONSTEP_ENTRY_FIRST_CALL_H

#include "engine/compat/compat.h"

/* For the OS thread that has made the state. It does not raise. */
void first_call_await(lua_State *thread, const char *invitation);

/* From now on that is done for each state that the host makes through a library, as nginx does at a
 * reload, for as long as the process has a debugger. Any thread may call it. */
void first_call_await_later_states(void);

#endif

/* The inside of the preloaded library (platform/preload.h). Any thread may call these.
 *
 * It hears of a state in one of two ways. A host that has Lua in another library calls that through
 * the loader, which binds it to new_states.c. One that has Lua linked in calls it directly, and is
 * noticed by linked_in.c.
 */
#ifndef MOONSTEP_PLATFORM_LINUX_PRELOADED_MODULES_H
#define MOONSTEP_PLATFORM_LINUX_PRELOADED_MODULES_H

#include <stdbool.h>

/* Reads the environment, before the host can change it. Gives whether a debugger is named there. */
bool modules_prepare(void);

/* A handle, for dlclose, of the program or library that holds the address, or NULL. */
void *modules_open_holder(const void *address);

/* The function of that name in the very object that holds this one, or NULL. */
void *modules_find_beside(const void *function, const char *name);

/* Our own VM needs none of this, and reads the invitation itself. */
bool modules_is_own_vm(const void *function);

/* What lua_version_minor gives for the Lua that holds this function. */
int modules_lua_version(const void *function);

/* Gives a new state to the module for the Lua that holds this function. If that cannot be done, it
 * says why on standard error, once. */
void modules_offer_state(void *state, const void *function);

#endif

/* The library that `exec` has the loader put into every process of a command. It waits for a Lua
 * state to be made, and then loads the module for that Lua. These are its terms with both sides. */
#ifndef MOONSTEP_PLATFORM_PRELOAD_H
#define MOONSTEP_PLATFORM_PRELOAD_H

#include <stddef.h>

/* The debugger's invitation (transport/invitation.h). */
#define PRELOAD_INVITATION_VARIABLE "MOONSTEP_INVITATION"

/* The folder for crash files. With neither this nor an invitation, the library does nothing. */
#define PRELOAD_CRASH_VARIABLE "MOONSTEP_CRASH_DIR"

/* The path of the modules, in which the last ? stands for the version of Lua. */
#define PRELOAD_MODULES_VARIABLE "MOONSTEP_MODULES"

/* The module's function that is given each new state, on the thread that has made it. */
#define PRELOAD_ENTRY_NAME "moonstep_expect_state"
typedef void PreloadEntry(void *state, const char *invitation);

/* The environment of a command that is about to be started. */
typedef struct PreloadEnvironment {
    const char *(*get)(void *context, const char *name); /* NULL if it is unset. */
    void (*set)(void *context, const char *name, const char *value);
    void *context;
} PreloadEnvironment;

/* Why this system cannot preload a library, or NULL. */
const char *preload_obstacle(void);

/* Has the loader add that library to any that it preloads already. Gives NULL, or the cause of the
 * failure as a phrase. */
const char *preload_arrange(const char *library, const PreloadEnvironment *environment);

/* Replaces this process by a command, whose words end with NULL. Gives the cause of the failure. */
const char *preload_execute(char *const *words);

#endif

/* Turns the arguments of a launch into the command that runs the program under a waiting server.
 *
 * A plan is JSON, so that it can be sent to another process: `args` is the whole command line,
 * `cwd` is optional, and `env` holds the variables to set, or with null to unset.
 */
#ifndef MOONSTEP_LAUNCH_PLAN_H
#define MOONSTEP_LAUNCH_PLAN_H

#include "dap/arguments.h"

/* Reads `program`, `args`, `cwd`, `env`, `runtime`, `runtimeArgs` and `noDebug`, or else
 * `snapshot`, in the form that launch/configuration.h gives them. Gives NULL on a mistake. */
cJSON *plan_make(Arguments arguments);

/* The same for `command`, `args`, `cwd` and `env`. Every Lua that the command starts answers the
 * invitation, unless that is NULL. */
cJSON *plan_make_command(Arguments arguments, const char *invitation);

/* Appends the path of this program. */
void plan_append_own_path(Text *path);

#endif

/* `exec --crash-dir`: becomes a command whose every Lua saves its crashes, with no client. */
#ifndef MOONSTEP_LAUNCH_UNATTENDED_H
#define MOONSTEP_LAUNCH_UNATTENDED_H

#include "dap/arguments.h"

/* `launch` is as for plan_make_command, and `words` is its command. Returns only after a failure.
 */
void unattended_execute(Arguments launch, const char *crash_folder, char *const *words);

#endif

/* Keeps a pipe that the debugger has opened with `popen` from blocking the program later.
 *
 * Closing one waits for its command. When the program does that, as its collector will, the wait is
 * short and the closing goes on in the background. Windows does nothing of this.
 */
#ifndef MOONSTEP_PLATFORM_COMMAND_PIPES_H
#define MOONSTEP_PLATFORM_COMMAND_PIPES_H

#include <stdbool.h>

/* Until this thread calls it with NULL, its work is the debugger's. `is_own` is asked at each
 * `popen`, and gives false for one that is made for the program. */
void command_pipes_watch(bool (*is_own)(void *context), void *context);

/* For any thread. */
bool command_pipes_is_own(long descriptor);

#endif

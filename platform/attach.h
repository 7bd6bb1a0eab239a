/* How a client asks a `moonstep` that was started with no flags to listen. */
#ifndef MOONSTEP_PLATFORM_ATTACH_H
#define MOONSTEP_PLATFORM_ATTACH_H

#include <stdbool.h>

/* From now on each request calls `callback`, also in forked children. It runs on a thread of its
 * own, so no system call of the program's is interrupted. Call this once. */
void attach_accept_requests(void (*callback)(void));

/* Whether that process is this user's, and accepts requests. */
bool attach_is_accepted(int pid);

/* Gives 0 or a libuv error: UV_ENOTSUP for any other process, which is sent nothing, and UV_ENOSYS
 * on Windows. */
int attach_request(int pid);

#endif

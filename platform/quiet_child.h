/* A child process for code that lives in another's program. On Linux, uv_spawn would take SIGCHLD
 * from that program, and from its own libuv. One thread at a time may use a child. */
#ifndef MOONSTEP_PLATFORM_QUIET_CHILD_H
#define MOONSTEP_PLATFORM_QUIET_CHILD_H

#include <uv.h>

typedef struct QuietChild QuietChild;

/* `words` ends with NULL, and the first is looked for on PATH. The child's only stream is `errors`.
 * Gives its pid, or a libuv error. */
int quiet_child_start(QuietChild **child, char *const *words, uv_file errors);

/* Kills it unless it has ended, waits for that, and frees it. It accepts NULL. */
void quiet_child_end(QuietChild *child);

#endif

/* A terminal of its own for one child, shown through ours. The child can open it as /dev/tty and
 * set any mode, and takes no key that is meant for our prompt. For the thread that starts children.
 */
#ifndef MOONSTEP_PLATFORM_PTY_H
#define MOONSTEP_PLATFORM_PTY_H

#include <stdbool.h>

/* Makes it, as the controlling terminal of the next child. Our standard input must be a terminal.
 * Gives 0 or a libuv error. */
int pty_open(void);

/* What the child gets in place of one of our standard streams. One that is redirected stays. */
int pty_stream(int descriptor);

/* ---- These do nothing unless it is open ---- */

/* Passes keys on to the child, or ends that. Unless the child has turned them off, Ctrl-C and
 * Ctrl-Z still signal this process instead. */
void pty_lend_keys(bool lends);

/* Shows what the child has written so far. */
void pty_flush(void);

/* Gives our terminal its modes back. A signal handler may call it. */
void pty_restore_modes(void);

void pty_close(void);

#endif

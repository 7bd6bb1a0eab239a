/* The terminal. These need no libuv, so the VM can use them. */
#ifndef MOONSTEP_PLATFORM_TTY_H
#define MOONSTEP_PLATFORM_TTY_H

#include <stdbool.h>
#include <stdio.h>

bool tty_is_terminal(FILE *stream);

/* Has the next Ctrl-C call `handler`, as a signal. The one after that ends the process, which may
 * be stuck in C, and so does any if `handler` is NULL. */
void tty_handle_next_interrupt(void (*handler)(int signal));

/* Makes this process ignore the keys that interrupt and quit, which still reach its children. */
void tty_ignore_signal_keys(void);

#endif

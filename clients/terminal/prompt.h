/* Reads commands: on a terminal with editing, history and completion, and from a pipe as they are.
 * The editor's state is the process's, so there is one prompt. */
#ifndef MOONSTEP_TERMINAL_PROMPT_H
#define MOONSTEP_TERMINAL_PROMPT_H

#include "terminal/terminal.h"

void prompt_open(Terminal *terminal);

/* Gives a line for the caller to free, or NULL at the end of the input. */
char *prompt_read(void);

void prompt_close(void);

#endif

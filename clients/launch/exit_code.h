/* How a program's end is told to a person. */
#ifndef MOONSTEP_LAUNCH_EXIT_CODE_H
#define MOONSTEP_LAUNCH_EXIT_CODE_H

#include "text/text.h"

/* Appends a sentence with no full stop. It names the signal that the code stands for, if any. */
void exit_code_describe(int code, Text *line);

#endif

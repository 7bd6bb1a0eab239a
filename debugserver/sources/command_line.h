/* The code of an interpreter's -e option, which a stock Lua names "=(command line)" and does not
 * keep. Any thread may call it. */
#ifndef MOONSTEP_SOURCES_COMMAND_LINE_H
#define MOONSTEP_SOURCES_COMMAND_LINE_H

#include "text/text.h"

/* Fills the empty `code` if the process was given exactly one -e. Several share one chunk name, so
 * nothing tells them apart. */
void command_line_code(Text *code);

#endif

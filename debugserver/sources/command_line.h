/* What the process's command line tells of its code. */
#ifndef MOONSTEP_SOURCES_COMMAND_LINE_H
#define MOONSTEP_SOURCES_COMMAND_LINE_H

#include "text/text.h"

/* Fills the empty `code` if the process was given exactly one -e. A stock Lua does not keep that
 * code, and names each "=(command line)", so nothing tells several apart. */
void command_line_code(Text *code);

/* The game that this process runs if it is LÖVE, or NULL. LÖVE names files from there, wherever it
 * was started. Only the holder of the sources' lock may ask. */
const char *command_line_game_folder(void);

#endif

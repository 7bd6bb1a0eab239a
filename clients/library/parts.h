/* Where the server's modules and program are, from the place of this client. Any thread may call
 * it. */
#ifndef MOONSTEP_LIBRARY_PARTS_H
#define MOONSTEP_LIBRARY_PARTS_H

#include "platform/files.h"
#include "text/text.h"

/* From the folder of one of our programs, with ? for the version of Lua. */
#define INSTALLED_MODULE MOONSTEP_LIBDIR_FROM_BINDIR "/lua/?/moonstep" MODULE_ENDING
#define BUILT_MODULE "../debugserver/moonstep-?" MODULE_ENDING

/* Gives the path of the module for Lua 5.x. After false, that is where it would be installed. */
bool parts_find_module(int minor_version, Text *path);

/* Gives the path of the `moonstep` program, or else its bare name for a search of PATH. */
void parts_find_interpreter(Text *path);

#endif

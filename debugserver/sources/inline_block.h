/* Lua that is written inside nginx's configuration. Its chunk has a name such as
 * "=content_by_lua(nginx.conf:17)", and counts its lines from the directive's. Any thread may call
 * these.
 */
#ifndef MOONSTEP_SOURCES_INLINE_BLOCK_H
#define MOONSTEP_SOURCES_INLINE_BLOCK_H

#include "text/text.h"

/* Gives the file in such a name, which the caller frees, and sets `line`. NULL for any other name.
 */
char *inline_block_file(const char *name, int *line);

/* Appends the code of the block that the name stands for. False if the file has none there. */
bool inline_block_read(const char *name, int line, const Text *file, Text *code);

#endif

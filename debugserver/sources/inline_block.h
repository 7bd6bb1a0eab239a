/* Lua that is written inside nginx's configuration. Its chunk has a name such as
 * "=content_by_lua(nginx.conf:17)". Any thread may call these.
 */
#ifndef MOONSTEP_SOURCES_INLINE_BLOCK_H
#define MOONSTEP_SOURCES_INLINE_BLOCK_H

#include "text/text.h"

typedef struct InlineBlock {
    const char *directive; /* In the file's text. */
    int first_line;        /* Of its code. */
    int last_line;
    int named_line;   /* That of its opening brace, or of the semicolon after a string. */
    bool keeps_lines; /* In a string, an escape can add a line that the file does not have. */
    Text code;        /* The caller frees it. */
} InlineBlock;

/* Gives the file in such a name, which the caller frees, and sets `line`. NULL for any other name.
 * `is_cut` says whether the file's own name may have lost its start. */
char *inline_block_file(const char *name, int *line, bool *is_cut);

/* Finds the block that a name with this line stands for. */
bool inline_block_named(const Text *file, const char *name, int line, InlineBlock *block);

/* Finds the block that has code on the line. */
bool inline_block_at(const Text *file, int line, InlineBlock *block);

bool inline_block_has_directive(const InlineBlock *block, const char *name);

#endif

/* The interpreter's line editor, with history. One thread uses it.
 *
 * Its library is loaded when an editor starts. With the libraries that it needs, it would add a
 * sixth to the memory of every small script.
 */
#ifndef MOONSTEP_PLATFORM_LINE_EDITOR_H
#define MOONSTEP_PLATFORM_LINE_EDITOR_H

typedef struct LineEditor LineEditor;

/* Gives NULL, or the cause of a failure. In both cases `*editor` is to be closed. */
const char *line_editor_open(LineEditor **editor);

/* Gives the next line with its newline, valid until the next call, or NULL at the end. */
const char *line_editor_read(LineEditor *editor, const char *prompt);

void line_editor_remember(LineEditor *editor, const char *entry);
void line_editor_close(LineEditor *editor);

#endif

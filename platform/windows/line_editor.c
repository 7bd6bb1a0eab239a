#include "platform/line_editor.h"

#include <stdlib.h>

#include "platform/windows/console.h"

struct LineEditor {
    char *line;
};

const char *line_editor_open(LineEditor **editor) {
    *editor = calloc(1, sizeof **editor);
    return *editor ? NULL : "cannot start the line editor";
}

const char *line_editor_read(LineEditor *editor, const char *prompt) {
    free(editor->line);
    return editor->line = console_read_line(prompt, NULL);
}

/* The console has already remembered each line. */
void line_editor_remember(LineEditor *editor, const char *entry) {
    (void)editor;
    (void)entry;
}

void line_editor_close(LineEditor *editor) {
    if (editor) {
        free(editor->line);
        free(editor);
    }
}

#include "sources/lines.h"

#include <string.h>

void lines_split(Lines *lines) {
    const char *text = text_string(&lines->text);
    size_t length = lines->text.length;
    for (size_t at = 0; at < length && ARRAY_PUSH(&lines->starts, at);) {
        size_t width = 0;
        while (at < length && (width = line_break_length(text + at, length - at)) == 0)
            at++;
        at += width;
    }
}

char *lines_copy(const Lines *lines, int line) {
    if (line < 1 || (size_t)line > lines->starts.count)
        return NULL;
    const char *start = lines->text.bytes + lines->starts.items[line - 1];
    return strndup(start, strcspn(start, "\r\n"));
}

void lines_free(Lines *lines) {
    text_free(&lines->text);
    ARRAY_FREE(&lines->starts);
}

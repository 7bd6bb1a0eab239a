#include "text/lines.h"

#include "text/encoding.h"

Lines lines_split(const char *text, size_t length) {
    Lines lines = {0};
    for (size_t at = byte_order_mark_length(text, length); at < length;) {
        size_t start = at;
        while (at < length && text[at] != '\n' && text[at] != '\r') {
            at++;
        }
        if (!ARRAY_PUSH(&lines, ((Line){text + start, at - start}))) {
            ARRAY_FREE(&lines);
            break;
        }
        at += line_break_length(text + at, length - at);
    }
    return lines;
}

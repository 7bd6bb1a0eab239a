/* A text split into lines as Lua counts them. Any thread may use one that it owns. */
#ifndef MOONSTEP_SOURCES_LINES_H
#define MOONSTEP_SOURCES_LINES_H

#include "text/array.h"
#include "text/text.h"

typedef struct Lines {
    Text text;
    ARRAY(size_t) starts;
} Lines;

/* A break is LF or CR, or both in either order. Gives 0 if `text` does not start with one. */
static inline size_t line_break_length(const char *text, size_t length) {
    if (text[0] != '\n' && text[0] != '\r')
        return 0;
    return length > 1 && text[1] == (text[0] == '\n' ? '\r' : '\n') ? 2 : 1;
}

void lines_split(Lines *lines);

/* Without its break, for the caller to free. NULL if there is no such line. */
char *lines_copy(const Lines *lines, int line);

void lines_free(Lines *lines);

#endif

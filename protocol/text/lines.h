/* The lines of a text, as Lua counts them. Any thread may call this. */
#ifndef MOONSTEP_TEXT_LINES_H
#define MOONSTEP_TEXT_LINES_H

#include "text/array.h"

typedef struct Line {
    const char *start;
    size_t length;
} Line;

typedef ARRAY(Line) Lines;

typedef ARRAY(int) LineNumbers;

/* Gives none when memory is short. */
Lines lines_split(const char *text, size_t length);

#endif

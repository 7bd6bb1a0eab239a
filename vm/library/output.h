/* The one way in which print, io.write and file:write reach a stream, and a debugger sees it. */
#ifndef MOONSTEP_LIBRARY_OUTPUT_H
#define MOONSTEP_LIBRARY_OUTPUT_H

#include <stdbool.h>
#include <stdio.h>

#include "moonstep_probe.h"

static inline bool output_write(lua_State *state, FILE *stream, const char *bytes, size_t length) {
    probe_report_output(state, stream, bytes, length);
    /* Separators and newlines are common, and putc is several times cheaper than fwrite. */
    return length == 1 ? putc(*bytes, stream) != EOF : fwrite(bytes, 1, length, stream) == length;
}

/* The library function has written all that it will. */
static inline void output_finish(lua_State *state, FILE *stream) {
    probe_report_output(state, stream, NULL, 0);
}

#endif

/* Columns in a chunk's text. Lua counts them in bytes, and editors and source maps in UTF-16 units.
 * A table of the characters where the two part converts without the text. It never changes once
 * made, so any thread may read it.
 */
#ifndef MOONSTEP_SOURCES_COLUMNS_H
#define MOONSTEP_SOURCES_COLUMNS_H

#include "sources/sources.h"
#include "text/array.h"

/* The first column after a run of characters outside ASCII, counted both ways. */
typedef struct ColumnMark {
    int line;
    int bytes;
    int units;
} ColumnMark;

typedef ARRAY(ColumnMark) Columns;

Columns columns_of(const char *text, size_t length);
SourcePosition columns_to_units(const Columns *columns, SourcePosition position);
SourcePosition columns_to_bytes(const Columns *columns, SourcePosition position);

#endif

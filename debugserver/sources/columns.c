#include "sources/columns.h"

#include "text/encoding.h"

Columns columns_of(const char *text, size_t length) {
    Columns columns = {0};
    ColumnMark next = {1, 1, 1};
    bool after_wide = false;
    for (size_t at = 0, width; at < length; at += width) {
        width = line_break_length(text + at, length - at);
        if (width > 0) {
            next = (ColumnMark){next.line + 1, 1, 1};
            after_wide = false;
            continue;
        }
        if ((unsigned char)text[at] >= 0x80) {
            width = utf8_character_length(text + at, length - at);
        }
        width += width == 0;
        if (after_wide && width == 1 && !ARRAY_PUSH(&columns, next)) {
            break;
        }
        after_wide = width > 1;
        next.bytes += (int)width;
        next.units += width == 4 ? 2 : 1;
    }
    return columns;
}

/* How many more bytes than units come before the position. */
static int excess_before(const Columns *columns, SourcePosition position, bool in_bytes) {
    size_t low = 0;
    for (size_t high = columns->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const ColumnMark *mark = &columns->items[middle];
        if (mark->line < position.line ||
            (mark->line == position.line &&
             (in_bytes ? mark->bytes : mark->units) <= position.column)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    if (low == 0 || columns->items[low - 1].line != position.line) {
        return 0;
    }
    return columns->items[low - 1].bytes - columns->items[low - 1].units;
}

SourcePosition columns_to_units(const Columns *columns, SourcePosition position) {
    position.column -= excess_before(columns, position, true);
    return position;
}

SourcePosition columns_to_bytes(const Columns *columns, SourcePosition position) {
    int column;
    if (!__builtin_add_overflow(position.column, excess_before(columns, position, false),
                                &column)) {
        position.column = column;
    }
    return position;
}

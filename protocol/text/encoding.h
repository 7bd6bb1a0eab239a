/* Shows any bytes as valid UTF-8, or as base64. Any thread may call these.
 *
 * An escaped byte is a backslash and three decimal digits, as in \255.
 */
#ifndef MOONSTEP_TEXT_ENCODING_H
#define MOONSTEP_TEXT_ENCODING_H

#include <string.h>

#include "text/text.h"

/* The length of the valid UTF-8 character that `bytes` starts with, or 0. */
size_t utf8_character_length(const char *bytes, size_t length);

/* The length of the longest prefix that is valid UTF-8. */
size_t utf8_valid_length(const char *bytes, size_t length);

static inline bool utf8_is_valid(const char *bytes, size_t length) {
    return utf8_valid_length(bytes, length) == length;
}

/* The same, and without NUL, so that a C or JSON string holds the bytes as they are. */
bool utf8_is_plain_text(const char *bytes, size_t length);

/* Editors on Windows start a file with this, and neither Lua nor an editor counts it. */
static inline size_t byte_order_mark_length(const char *text, size_t length) {
    return length >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
}

/* To Lua a line break is LF or CR, or both in either order. Gives 0 if `text`, which is not empty,
 * does not start with one. */
static inline size_t line_break_length(const char *text, size_t length) {
    if (text[0] != '\n' && text[0] != '\r') {
        return 0;
    }
    return length > 1 && text[1] == (text[0] == '\n' ? '\r' : '\n') ? 2 : 1;
}

/* The longest prefix of at most `limit` bytes that does not end inside a character. */
size_t utf8_prefix_length(const char *bytes, size_t length, size_t limit);

/* For names and program output: escapes NUL and bytes that are not UTF-8. */
void text_append_utf8(Text *text, const char *bytes, size_t length);

/* For terminals and logs: also escapes control characters and those that reorder text, but keeps
 * newlines and tabs. */
void text_append_printable(Text *text, const char *bytes, size_t length);

/* The same for a name in a list, where a newline would pass for the start of another entry. */
void text_append_line(Text *text, const char *string);

/* For values: one line in double quotes that reads back as exactly these bytes. It also writes
 * \" \\ \n \r and \t. */
void text_append_quoted(Text *text, const char *bytes, size_t length);

/* The same without the quotes. */
void text_append_escaped(Text *text, const char *bytes, size_t length);

void text_append_base64(Text *text, const void *bytes, size_t length);

/* Appends the bytes that `base64` stands for. Gives false, and appends nothing, if it is not
 * base64. */
bool text_decode_base64(Text *text, const char *base64, size_t length);

#endif

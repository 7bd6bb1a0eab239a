/* A growable, NUL-terminated run of bytes. Start one as `Text text = {0}`.
 *
 * Running out of memory sets `failed`, and later appends do nothing, so a caller builds the whole
 * text and checks once. Any thread may use a Text that it owns.
 */
#ifndef MOONSTEP_TEXT_TEXT_H
#define MOONSTEP_TEXT_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct Text {
    char *bytes; /* NULL until the first append. */
    size_t length;
    size_t capacity;
    bool failed;
} Text;

void text_append(Text *text, const void *bytes, size_t length);
void text_append_string(Text *text, const char *string);

/* Append as printf would, in the C locale whichever locale the program has chosen. */
__attribute__((format(printf, 2, 3))) void text_format(Text *text, const char *format, ...);
__attribute__((format(printf, 2, 0))) void text_format_list(Text *text, const char *format,
                                                            va_list arguments);

/* The same, and then a line break. */
__attribute__((format(printf, 2, 0))) void text_format_line(Text *text, const char *format,
                                                            va_list arguments);

/* Adds `length` bytes for the caller to fill, and gives their start, or NULL without memory. */
char *text_extend(Text *text, size_t length);

/* Keeps the first `length` bytes, and the memory. */
void text_truncate(Text *text, size_t length);

/* Never NULL. Valid until the text changes. */
static inline const char *text_string(const Text *text) {
    return text->bytes ? text->bytes : "";
}

/* Empties the text and gives its string to the caller to free, or NULL if it failed. */
char *text_take(Text *text);

/* Leaves the text empty and ready for use again. */
void text_free(Text *text);

#endif

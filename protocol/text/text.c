#include "text/text.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "platform/c_locale.h"
#include "platform/memory.h"
#include "text/array.h"

char *text_extend(Text *text, size_t length) {
    if (text->failed || length >= SIZE_MAX - text->length ||
        !array_reserve(&text->bytes, &text->capacity, text->length + length + 1, 1)) {
        text->failed = true;
        return NULL;
    }
    char *start = text->bytes + text->length;
    text->length += length;
    start[length] = '\0';
    return start;
}

void text_append(Text *text, const void *bytes, size_t length) {
    char *start = text_extend(text, length);
    if (start && length > 0) {
        memcpy(start, bytes, length);
    }
}

void text_append_string(Text *text, const char *string) {
    text_append(text, string, strlen(string));
}

void text_format_list(Text *text, const char *format, va_list arguments) {
    char *formatted = NULL;
    Locale previous = c_locale_enter();
    int length = vasprintf(&formatted, format, arguments);
    c_locale_leave(previous);
    if (length < 0) {
        text->failed = true;
        return;
    }
    text_append(text, formatted, (size_t)length);
    free(formatted);
}

void text_format_line(Text *text, const char *format, va_list arguments) {
    text_format_list(text, format, arguments);
    text_append_string(text, "\n");
}

void text_format(Text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_format_list(text, format, arguments);
    va_end(arguments);
}

void text_truncate(Text *text, size_t length) {
    if (length < text->length) {
        text->length = length;
        text->bytes[length] = '\0';
    }
}

char *text_take(Text *text) {
    char *string = NULL;
    if (text_extend(text, 0)) {
        string = text->bytes;
        text->bytes = NULL;
    }
    text_free(text);
    return string;
}

void text_free(Text *text) {
    memory_free(text->bytes);
    *text = (Text){0};
}

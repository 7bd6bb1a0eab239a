#include "object/format.h"

#include <stdio.h>

#include "debug/message.h"
#include "execute/operator.h"
#include "execute/stack.h"
#include "number/utf8.h"
#include "object/convert.h"

/* Text gathers in the buffer, and what overflows it in a string on the stack. */
typedef struct Output {
    lua_State *thread;
    bool has_string;
    size_t length;
    char buffer[256];
} Output;

static void push_piece(Output *output, const char *bytes, size_t length) {
    lua_State *thread = output->thread;
    stack_push_object(thread, string_new(thread, bytes, length));
    if (output->has_string) {
        values_join(thread, thread->top - 2, 2);
        thread->top--;
    }
    output->has_string = true;
}

static void append(Output *output, const char *bytes, size_t length) {
    if (length > sizeof output->buffer - output->length) {
        push_piece(output, output->buffer, output->length);
        push_piece(output, bytes, length);
        output->length = 0;
    } else {
        memcpy(output->buffer + output->length, bytes, length);
        output->length += length;
    }
}

static void append_conversion(Output *output, char conversion, va_list *arguments) {
    char text[NUMBER_TEXT_CAPACITY];
    switch (conversion) {
    case 's': {
        const char *string = va_arg(*arguments, const char *);
        string = string ? string : "(null)";
        append(output, string, strlen(string));
        break;
    }
    case 'c':
        append(output, &(char){(char)va_arg(*arguments, int)}, 1);
        break;
    case 'd':
        append(output, text, number_format_integer(va_arg(*arguments, int), text));
        break;
    case 'I':
        append(output, text, number_format_integer(va_arg(*arguments, lua_Integer), text));
        break;
    case 'f':
        append(output, text, number_format_float(va_arg(*arguments, lua_Number), text));
        break;
    case 'p':
        append(output, text, (size_t)snprintf(text, sizeof text, "%p", va_arg(*arguments, void *)));
        break;
    case 'U':
        append(output, text, utf8_encode((uint32_t)va_arg(*arguments, long), text));
        break;
    case '%':
        append(output, "%", 1);
        break;
    default:
        message_raise(output->thread, "invalid conversion '%%%c' to 'lua_pushfstring'", conversion);
    }
}

const char *format_push_list(lua_State *thread, const char *format, va_list arguments) {
    Output output;
    output.thread = thread;
    output.has_string = false;
    output.length = 0;
    va_list remaining;
    va_copy(remaining, arguments);
    for (const char *percent; (percent = strchr(format, '%')); format = percent + 2) {
        append(&output, format, (size_t)(percent - format));
        append_conversion(&output, percent[1], &remaining);
    }
    va_end(remaining);
    append(&output, format, strlen(format));
    push_piece(&output, output.buffer, output.length);
    return thread->top[-1].as.string->bytes;
}

const char *format_push(lua_State *thread, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = format_push_list(thread, format, arguments);
    va_end(arguments);
    return text;
}

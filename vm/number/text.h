/* Numbers to and from text, as Lua converts them. Any thread may call these; they read the locale
 * for its decimal point. */
#ifndef MOONSTEP_NUMBER_TEXT_H
#define MOONSTEP_NUMBER_TEXT_H

#include <stddef.h>

#include "number/arithmetic.h"

/* Room for any formatted number and its terminator. */
enum {
    NUMBER_TEXT_CAPACITY = 48
};

/* Converts a whole C string: a numeral with an optional sign, and spaces around it. Either '.' or
 * the locale's decimal point will do. Like lua_stringtonumber it gives the length plus one, or 0 if
 * this is no number; compare that with the length of a string that may hold zero bytes. */
size_t number_parse(const char *text, Number *result);

/* Both write what tostring gives, with a terminator, and return its length. */
size_t number_format_integer(int64_t value, char text[NUMBER_TEXT_CAPACITY]);
size_t number_format_float(double value, char text[NUMBER_TEXT_CAPACITY]);

/* Writes a magnitude as "%.*f" does, without a terminator, and returns the length. Returns 0 if
 * that would take long arithmetic. */
size_t number_format_fixed(double magnitude, int decimals, char text[NUMBER_TEXT_CAPACITY]);

/* The value of a digit of base 16 or less, or 16 for any other byte. */
static inline int number_digit_value(int byte) {
    if (byte >= '0' && byte <= '9') {
        return byte - '0';
    }
    int lower = byte | 0x20;
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : 16;
}

/* White space as Lua sees it, whatever the locale. */
static inline bool number_is_space(int byte) {
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

#endif

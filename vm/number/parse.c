#include <stdlib.h>
#include <string.h>

#include "number/text.h"
#include "platform/c_locale.h"

enum {
    /* This many decimal digits make an integer that a double holds exactly. */
    EXACT_DIGITS = 15,
    /* Lua's limit on a numeral whose '.' has to be replaced by the locale's decimal point. */
    MAX_LOCALISED_LENGTH = 200,
};

static const char *skip_spaces(const char *text) {
    while (number_is_space(*text)) {
        text++;
    }
    return text;
}

/* Each scanner gives the end of what it understood, or NULL. */

/* Hexadecimal integers wrap around. */
static const char *scan_hexadecimal(const char *digits, bool negative, Number *result) {
    uint64_t value = 0;
    const char *end = digits;
    for (; number_digit_value(*end) < 16; end++) {
        value = value * 16 + (uint64_t)number_digit_value(*end);
    }
    *result = (Number){.integer = (int64_t)(negative ? 0 - value : value)};
    return end > digits ? end : NULL;
}

static const char *append_digits(const char *text, uint64_t *value) {
    for (; *text >= '0' && *text <= '9'; text++) {
        if (*value > INT64_MAX / 10) {
            return NULL;
        }
        *value = *value * 10 + (uint64_t)(*text - '0');
    }
    return text;
}

/* Integers that fit, and short fractions: dividing two exact doubles rounds correctly. */
static const char *scan_decimal(const char *digits, bool negative, Number *result) {
    static const double scales[EXACT_DIGITS + 1] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    uint64_t value = 0;
    const char *point = append_digits(digits, &value);
    if (!point || point == digits) {
        return NULL;
    }
    if (*point != '.') {
        *result = (Number){.integer = (int64_t)(negative ? 0 - value : value)};
        return value <= (uint64_t)INT64_MAX + negative ? point : NULL;
    }
    const char *end = append_digits(point + 1, &value);
    if (!end || end - digits - 1 > EXACT_DIGITS) {
        return NULL;
    }
    double real = (double)value / scales[end - point - 1];
    *result = (Number){.is_float = true, .real = negative ? -real : real};
    return end;
}

static const char *scan_common(const char *text, Number *result) {
    text = skip_spaces(text);
    bool negative = *text == '-';
    if (negative || *text == '+') {
        text++;
    }
    if (text[0] == '0' && (text[1] | 0x20) == 'x') {
        return scan_hexadecimal(text + 2, negative, result);
    }
    return scan_decimal(text, negative, result);
}

static const char *scan_float(const char *text, Number *result) {
    char *end;
    *result = (Number){.is_float = true, .real = strtod(text, &end)};
    return end > text ? end : NULL;
}

/* The size of `text` if only spaces follow `end`, or else 0. */
static size_t size_if_complete(const char *text, const char *end) {
    if (!end) {
        return 0;
    }
    end = skip_spaces(end);
    return *end ? 0 : (size_t)(end - text) + 1;
}

static size_t parse_localised(const char *text, Number *result) {
    const char *point = strchr(text, '.');
    size_t length = strlen(text);
    if (!point || length > MAX_LOCALISED_LENGTH) {
        return 0;
    }
    char copy[MAX_LOCALISED_LENGTH + 1];
    memcpy(copy, text, length + 1);
    copy[point - text] = *locale_decimal_point();
    return size_if_complete(copy, scan_float(copy, result));
}

size_t number_parse(const char *text, Number *result) {
    size_t size = size_if_complete(text, scan_common(text, result));
    if (size) {
        return size;
    }
    if (strpbrk(text, "nN")) { /* strtod would take "inf" and "nan". */
        return 0;
    }
    size = size_if_complete(text, scan_float(text, result));
    return size ? size : parse_localised(text, result);
}

#include <stdio.h>
#include <string.h>

#include "number/text.h"
#include "platform/c_locale.h"

/* Lua shows floats with "%.14g". */
enum {
    PRECISION = 14
};

static const uint64_t powers_of_ten[] = {
    1,
    10,
    100,
    1000,
    10000,
    100000,
    1000000,
    10000000,
    100000000,
    1000000000,
    10000000000,
    100000000000,
    1000000000000,
    10000000000000,
    100000000000000,
    1000000000000000,
    10000000000000000,
    100000000000000000,
    1000000000000000000,
    10000000000000000000U,
};

static int count_digits(uint64_t value) {
    /* 1233 / 4096 is just under log10(2), so the estimate is right or one too low. */
    value |= 1;
    int estimate = (64 - __builtin_clzll(value)) * 1233 >> 12;
    return estimate + (value >= powers_of_ten[estimate]);
}

/* Writes exactly `count` digits, and gives their end. */
static char *write_digits(char *text, uint64_t value, int count) {
    char *next = text + count;
    for (; next - text >= 2; value /= 100) {
        unsigned pair = (unsigned)(value % 100);
        *--next = (char)('0' + pair % 10);
        *--next = (char)('0' + pair / 10);
    }
    if (next > text) {
        *text = (char)('0' + value);
    }
    return text + count;
}

size_t number_format_integer(int64_t value, char text[NUMBER_TEXT_CAPACITY]) {
    uint64_t magnitude = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    text[0] = '-';
    char *end = write_digits(text + (value < 0), magnitude, count_digits(magnitude));
    *end = '\0';
    return (size_t)(end - text);
}

/* magnitude * 10^decimals, rounded half to even as in printf. It is exact in 128 bits. */
static uint64_t scale_exactly(double magnitude, int decimals) {
    uint64_t bits;
    memcpy(&bits, &magnitude, sizeof bits);
    uint64_t implied_bit = (uint64_t)1 << 52;
    uint64_t mantissa = (bits & (implied_bit - 1)) | implied_bit;
    int shift = 1075 - (int)(bits >> 52);

    __uint128_t product = (__uint128_t)mantissa * powers_of_ten[decimals];
    __uint128_t half = (__uint128_t)1 << (shift - 1);
    bool is_odd = product >> shift & 1;
    return (uint64_t)((product + half - !is_odd) >> shift);
}

/* How many of the significant digits stand after the decimal point. */
static int count_decimals(double magnitude) {
    if (magnitude >= 1) {
        return PRECISION - count_digits((uint64_t)magnitude);
    }
    return PRECISION + (magnitude < 1e-1) + (magnitude < 1e-2) + (magnitude < 1e-3);
}

static char *write_fixed(char *text, double magnitude, char point) {
    uint64_t whole = (uint64_t)magnitude;
    uint64_t fraction = 0;
    int decimals = 1;
    if ((double)whole != magnitude) {
        decimals = count_decimals(magnitude);
        fraction = scale_exactly(magnitude, decimals) - whole * powers_of_ten[decimals];
        if (fraction == powers_of_ten[decimals]) {
            whole++;
            fraction = 0;
        }
    }
    text = write_digits(text, whole, count_digits(whole));
    *text++ = point;
    char *end = write_digits(text, fraction, decimals);
    while (end > text + 1 && end[-1] == '0') {
        end--;
    }
    return end;
}

size_t number_format_float(double value, char text[NUMBER_TEXT_CAPACITY]) {
    const char *point = locale_decimal_point();
    double magnitude = fabs(value);
    char *end;
    /* In this range "%g" uses no exponent, and at least one significant digit is a decimal. */
    if (((magnitude >= 1e-4 && magnitude < 1e13) || magnitude == 0) && point[1] == '\0') {
        text[0] = '-';
        end = write_fixed(text + (signbit(value) != 0), magnitude, *point);
    } else {
        end = text + snprintf(text, NUMBER_TEXT_CAPACITY, "%.*g", PRECISION, value);
        if (text + strspn(text, "-0123456789") == end) {
            *end++ = *point;
            *end++ = '0';
        }
    }
    *end = '\0';
    return (size_t)(end - text);
}

size_t number_format_fixed(double magnitude, int decimals, char text[NUMBER_TEXT_CAPACITY]) {
    const char *point = locale_decimal_point();
    if ((size_t)decimals >= sizeof powers_of_ten / sizeof *powers_of_ten || point[1] != '\0') {
        return 0;
    }
    uint64_t unit = powers_of_ten[decimals];
    if (!(magnitude * (double)unit < 0x1p52)) {
        return 0;
    }
    /* Anything this small rounds to 0, and would need too long a shift. */
    uint64_t scaled = magnitude < 0x1p-70 ? 0 : scale_exactly(magnitude, decimals);
    char *end = write_digits(text, scaled / unit, count_digits(scaled / unit));
    if (decimals > 0) {
        *end++ = *point;
        end = write_digits(end, scaled % unit, decimals);
    }
    return (size_t)(end - text);
}

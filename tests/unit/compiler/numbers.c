/* Conversions are checked against libc, and arithmetic against wider types. */
#include <inttypes.h>
#include <stdio.h>

#include "number/text.h"
#include "support.h"

static uint64_t random_bits(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return state ^ state >> 32;
}

/* check's own assertions are too slow for hundreds of thousands of cases. */
#define REQUIRE(condition, ...)        \
    do {                               \
        if (!(condition))              \
            ck_abort_msg(__VA_ARGS__); \
    } while (0)

static void check_float(double value) {
    char actual[NUMBER_TEXT_CAPACITY], digits[NUMBER_TEXT_CAPACITY],
        expected[2 * NUMBER_TEXT_CAPACITY];
    size_t length = number_format_float(value, actual);
    snprintf(digits, sizeof digits, "%.14g", value);
    snprintf(expected, sizeof expected, "%s%s", digits, strpbrk(digits, ".en") ? "" : ".0");
    REQUIRE(strcmp(actual, expected) == 0 && length == strlen(expected), "%a gave %s", value,
            actual);
    Number parsed;
    REQUIRE(!isfinite(value) || (number_parse(actual, &parsed) == length + 1 && parsed.is_float &&
                                 parsed.real == strtod(actual, NULL)),
            "%s was misread", actual);
}

TEST(floats_are_written_and_read_as_libc_does) {
    const double specials[] = {0.0, -0.0, INFINITY, -INFINITY, NAN, 5e-324, 1e308, 0x1p63};
    for (int index = 0; index < COUNT(specials); index++) {
        check_float(specials[index]);
    }
    for (int exponent = -6; exponent <= 16; exponent++) {
        double below = pow(10, exponent), above = below;
        for (int step = 0; step < 100; step++) {
            check_float(below = nextafter(below, 0));
            check_float(-above);
            above = nextafter(above, INFINITY);
        }
    }
    for (int round = 0; round < 50000; round++) {
        check_float(ldexp((double)(random_bits() >> 11), (int)(random_bits() % 72) - 70));
        check_float((double)(random_bits() % 10000000) / 1000);
        /* Few binary places put the value exactly between two decimals. */
        check_float(ldexp((double)(random_bits() >> (18 + round % 20)), -(round % 7)));
    }
}

TEST(integers_are_written_and_read_exactly) {
    for (int round = 0; round < 20000; round++) {
        uint64_t power = (uint64_t)powl(10, round / 4 % 19);
        uint64_t bits = round < 100 ? power - (round & 1) : random_bits() >> round % 64;
        int64_t value = round == 100 ? INT64_MIN : (int64_t)(round & 2 ? 0 - bits : bits);
        char actual[NUMBER_TEXT_CAPACITY], expected[NUMBER_TEXT_CAPACITY];
        int length = snprintf(expected, sizeof expected, "%" PRId64, value);
        Number parsed;
        REQUIRE(number_format_integer(value, actual) == (size_t)length && !strcmp(actual, expected),
                "%s became %s", expected, actual);
        REQUIRE(number_parse(actual, &parsed) && !parsed.is_float && parsed.integer == value,
                "%s was misread", actual);
    }
}

static const char *const numerals[][2] = {
    {" \t+12\n", "12"},
    {"-0x10", "-16"},
    {"0xffffffffffffffffff", "-1"},
    {"000000000000000000000007", "7"},
    {"9223372036854775807", "9223372036854775807"},
    {"9223372036854775808", "9.2233720368548e+18"},
    {"-9223372036854775809", "-9.2233720368548e+18"},
    {"5.", "5.0"},
    {"-.5", "-0.5"},
    {"-0.0", "-0.0"},
    {"1E2", "100.0"},
    {"0x.8p1", "1.0"},
    {"0xA.8", "10.5"},
    {"1e999", "inf"},
    {"", NULL},
    {" ", NULL},
    {"-", NULL},
    {".", NULL},
    {"0x", NULL},
    {"1e", NULL},
    {"1 2", NULL},
    {"- 1", NULL},
    {"1.2.3", NULL},
    {"inf", NULL},
    {"NaN", NULL},
    {"1f", NULL},
    {"1,5", NULL},
};

TEST(only_lua_numerals_are_numbers) {
    for (int index = 0; index < COUNT(numerals); index++) {
        const char *numeral = numerals[index][0], *expected = numerals[index][1];
        Number number;
        char text[NUMBER_TEXT_CAPACITY];
        ck_assert_msg(number_parse(numeral, &number) == (expected ? strlen(numeral) + 1 : 0),
                      "'%s'", numeral);
        if (!expected) {
            continue;
        }
        if (number.is_float) {
            number_format_float(number.real, text);
        } else {
            number_format_integer(number.integer, text);
        }
        ck_assert_str_eq(text, expected);
    }
}

static const int64_t integers[] = {0,
                                   1,
                                   -1,
                                   2,
                                   -2,
                                   7,
                                   -7,
                                   63,
                                   64,
                                   -64,
                                   9007199254740993,
                                   INT64_MAX,
                                   INT64_MAX - 1,
                                   INT64_MIN,
                                   INT64_MIN + 1};

TEST_EACH(integer_division_rounds_down, COUNT(integers)) {
    int64_t dividend = integers[iteration];
    for (int index = 1; index < COUNT(integers); index++) {
        int64_t divisor = integers[index];
        int64_t remainder = integer_modulo(dividend, divisor);
        ck_assert(divisor > 0 ? remainder >= 0 && remainder < divisor
                              : remainder <= 0 && remainder > divisor);
        ck_assert(((__int128_t)dividend - remainder) % divisor == 0);
        ck_assert_int_eq(integer_floor_divide(dividend, divisor),
                         (int64_t)(((__int128_t)dividend - remainder) / divisor));
    }
}

TEST_EACH(mixed_comparisons_are_exact, COUNT(integers)) {
    const double floats[] = {0,       -0.5,   1.5,     -7,       0x1p53, 0x1p63,
                             -0x1p63, 0x1p64, -0x1p64, INFINITY, NAN};
    int64_t integer = integers[iteration];
    long double exact = (long double)integer;
    for (int index = 0; index < COUNT(floats); index++) {
        double real = floats[index];
        ck_assert(integer_equals_float(integer, real) == (exact == real));
        ck_assert(integer_less_than_float(integer, real) == (exact < real));
        ck_assert(integer_at_most_float(integer, real) == (exact <= real));
        ck_assert(float_less_than_integer(real, integer) == (real < exact));
        ck_assert(float_at_most_integer(real, integer) == (real <= exact));
    }
}

TEST(shifts_and_float_modulo_follow_the_manual) {
    ck_assert_int_eq(integer_shift_right(-1, 63), 1);
    ck_assert_int_eq(integer_shift_left(-1, -63), 1);
    ck_assert_int_eq(integer_shift_right(1, -63), INT64_MIN);
    ck_assert_int_eq(integer_shift_left(-1, 64), 0);
    ck_assert_int_eq(integer_shift_right(-1, INT64_MIN), 0);
    ck_assert_double_eq(float_modulo(-5.5, 2), 0.5);
    ck_assert_double_eq(float_modulo(5.5, -2), -0.5);
    ck_assert(float_modulo(-1, INFINITY) == INFINITY);
}

TEST(an_operation_that_lua_refuses_has_no_result) {
    Number one = {.integer = 1}, zero = {.integer = 0}, half = {.is_float = true, .real = 0.5};
    Number result;
    ck_assert(!number_apply(ARITHMETIC_MODULO, one, zero, &result));
    ck_assert(!number_apply(ARITHMETIC_FLOOR_DIVIDE, one, zero, &result));
    ck_assert(!number_apply(ARITHMETIC_OR, one, half, &result));
    ck_assert(number_apply(ARITHMETIC_DIVIDE, one, zero, &result) && isinf(result.real));
}

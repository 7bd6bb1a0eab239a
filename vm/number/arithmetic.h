/* Lua's arithmetic on 64-bit integers and doubles, for the interpreter and for constant folding.
 * Everything here is pure, so any thread may call it. */
#ifndef MOONSTEP_NUMBER_ARITHMETIC_H
#define MOONSTEP_NUMBER_ARITHMETIC_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Number {
    bool is_float;
    union {
        int64_t integer;
        double real;
    };
} Number;

/* In the order of lua_arith's operators, and of the opcodes from OP_ADD. */
typedef enum Arithmetic {
    ARITHMETIC_ADD,
    ARITHMETIC_SUBTRACT,
    ARITHMETIC_MULTIPLY,
    ARITHMETIC_MODULO,
    ARITHMETIC_POWER,
    ARITHMETIC_DIVIDE,
    ARITHMETIC_FLOOR_DIVIDE,
    ARITHMETIC_AND,
    ARITHMETIC_OR,
    ARITHMETIC_XOR,
    ARITHMETIC_SHIFT_LEFT,
    ARITHMETIC_SHIFT_RIGHT,
    ARITHMETIC_NEGATE,
    ARITHMETIC_COMPLEMENT,
} Arithmetic;

/* Any operator on any two numbers; a unary one wants its operand twice. False where Lua raises an
 * error: an integer division or modulo by zero, or a bitwise operand with no integer value. */
bool number_apply(Arithmetic operation, Number left, Number right, Number *result);

static inline bool arithmetic_is_bitwise(Arithmetic operation) {
    return operation >= ARITHMETIC_AND && operation != ARITHMETIC_NEGATE;
}

/* Integers wrap around, which C promises only for unsigned ones. */
static inline int64_t integer_add(int64_t left, int64_t right) {
    return (int64_t)((uint64_t)left + (uint64_t)right);
}

static inline int64_t integer_subtract(int64_t left, int64_t right) {
    return (int64_t)((uint64_t)left - (uint64_t)right);
}

static inline int64_t integer_multiply(int64_t left, int64_t right) {
    return (int64_t)((uint64_t)left * (uint64_t)right);
}

static inline int64_t integer_negate(int64_t value) {
    return integer_subtract(0, value);
}

/* The divisor must not be 0. C's division would trap on the smallest integer over -1. */
static inline int64_t integer_floor_divide(int64_t dividend, int64_t divisor) {
    if (divisor == -1) {
        return integer_negate(dividend);
    }
    int64_t remainder = dividend % divisor;
    return dividend / divisor - (remainder != 0 && (remainder ^ divisor) < 0);
}

/* The divisor must not be 0. The result has its sign. */
static inline int64_t integer_modulo(int64_t dividend, int64_t divisor) {
    if (divisor == -1) {
        return 0;
    }
    int64_t remainder = dividend % divisor;
    return remainder != 0 && (remainder ^ divisor) < 0 ? remainder + divisor : remainder;
}

/* Shifts fill with zeros, and a negative count shifts the other way. */
static inline int64_t integer_shift_left(int64_t value, int64_t count) {
    if ((uint64_t)count < 64) {
        return (int64_t)((uint64_t)value << count);
    }
    return count < 0 && count > -64 ? (int64_t)((uint64_t)value >> -count) : 0;
}

static inline int64_t integer_shift_right(int64_t value, int64_t count) {
    if ((uint64_t)count < 64) {
        return (int64_t)((uint64_t)value >> count);
    }
    return count < 0 && count > -64 ? (int64_t)((uint64_t)value << -count) : 0;
}

static inline double float_floor_divide(double dividend, double divisor) {
    return floor(dividend / divisor);
}

static inline double float_modulo(double dividend, double divisor) {
    double remainder = fmod(dividend, divisor);
    bool signs_differ = (remainder > 0 && divisor < 0) || (remainder < 0 && divisor > 0);
    return signs_differ ? remainder + divisor : remainder;
}

static inline double float_power(double base, double exponent) {
    return exponent == 2 ? base * base : pow(base, exponent);
}

static inline bool arithmetic_keeps_integers(Arithmetic operation) {
    return operation != ARITHMETIC_POWER && operation != ARITHMETIC_DIVIDE;
}

static inline bool integer_divides_by_zero(Arithmetic operation, int64_t right) {
    return (operation == ARITHMETIC_MODULO || operation == ARITHMETIC_FLOOR_DIVIDE) && right == 0;
}

/* These two reduce to one case where the operation is a constant. */
__attribute__((always_inline)) static inline int64_t integer_apply(Arithmetic operation,
                                                                   int64_t left, int64_t right) {
    switch (operation) {
    case ARITHMETIC_ADD:
        return integer_add(left, right);
    case ARITHMETIC_SUBTRACT:
        return integer_subtract(left, right);
    case ARITHMETIC_MULTIPLY:
        return integer_multiply(left, right);
    case ARITHMETIC_MODULO:
        return integer_modulo(left, right);
    case ARITHMETIC_FLOOR_DIVIDE:
        return integer_floor_divide(left, right);
    case ARITHMETIC_AND:
        return left & right;
    case ARITHMETIC_OR:
        return left | right;
    case ARITHMETIC_XOR:
        return left ^ right;
    case ARITHMETIC_SHIFT_LEFT:
        return integer_shift_left(left, right);
    case ARITHMETIC_SHIFT_RIGHT:
        return integer_shift_right(left, right);
    case ARITHMETIC_COMPLEMENT:
        return ~left;
    default:
        return integer_negate(left);
    }
}

__attribute__((always_inline)) static inline double float_apply(Arithmetic operation, double left,
                                                                double right) {
    switch (operation) {
    case ARITHMETIC_ADD:
        return left + right;
    case ARITHMETIC_SUBTRACT:
        return left - right;
    case ARITHMETIC_MULTIPLY:
        return left * right;
    case ARITHMETIC_MODULO:
        return float_modulo(left, right);
    case ARITHMETIC_POWER:
        return float_power(left, right);
    case ARITHMETIC_DIVIDE:
        return left / right;
    case ARITHMETIC_FLOOR_DIVIDE:
        return float_floor_divide(left, right);
    default:
        return -left;
    }
}

/* Whether the whole part of `value` is an integer. False for NaN. */
static inline bool float_fits_integer(double value) {
    return value >= -0x1p63 && value < 0x1p63;
}

/* Each conversion says whether there is such an integer. */
static inline bool float_to_integer(double value, int64_t *result) {
    if (!float_fits_integer(value)) {
        return false;
    }
    *result = (int64_t)value;
    return (double)*result == value;
}

static inline bool float_floor_to_integer(double value, int64_t *result) {
    if (!float_fits_integer(value)) {
        return false;
    }
    int64_t whole = (int64_t)value;
    *result = whole - ((double)whole > value);
    return true;
}

static inline bool float_ceil_to_integer(double value, int64_t *result) {
    if (!float_fits_integer(value)) {
        return false;
    }
    int64_t whole = (int64_t)value;
    *result = whole + ((double)whole < value);
    return true;
}

static inline bool number_to_integer(Number number, int64_t *result) {
    if (number.is_float) {
        return float_to_integer(number.real, result);
    }
    *result = number.integer;
    return true;
}

static inline double number_to_float(Number number) {
    return number.is_float ? number.real : (double)number.integer;
}

/* Mixed comparisons round the float, since converting the integer could lose bits. A float beyond
 * the integers is decided by its sign, and NaN has none. */
static inline bool integer_equals_float(int64_t left, double right) {
    int64_t exact;
    return float_to_integer(right, &exact) && left == exact;
}

static inline bool integer_less_than_float(int64_t left, double right) {
    int64_t bound;
    return float_ceil_to_integer(right, &bound) ? left < bound : right > 0;
}

static inline bool integer_at_most_float(int64_t left, double right) {
    int64_t bound;
    return float_floor_to_integer(right, &bound) ? left <= bound : right > 0;
}

static inline bool float_less_than_integer(double left, int64_t right) {
    int64_t bound;
    return float_floor_to_integer(left, &bound) ? bound < right : left < 0;
}

static inline bool float_at_most_integer(double left, int64_t right) {
    int64_t bound;
    return float_ceil_to_integer(left, &bound) ? bound <= right : left < 0;
}

#endif

#include "number/arithmetic.h"

static int64_t apply_to_integers(Arithmetic operation, int64_t left, int64_t right) {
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

static double apply_to_floats(Arithmetic operation, double left, double right) {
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

bool number_apply(Arithmetic operation, Number left, Number right, Number *result) {
    bool always_float = operation == ARITHMETIC_POWER || operation == ARITHMETIC_DIVIDE;
    if (!arithmetic_is_bitwise(operation) && (always_float || left.is_float || right.is_float)) {
        double real = apply_to_floats(operation, number_to_float(left), number_to_float(right));
        *result = (Number){.is_float = true, .real = real};
        return true;
    }
    int64_t first, second;
    if (!number_to_integer(left, &first) || !number_to_integer(right, &second))
        return false;
    if (second == 0 && (operation == ARITHMETIC_MODULO || operation == ARITHMETIC_FLOOR_DIVIDE))
        return false;
    *result = (Number){.integer = apply_to_integers(operation, first, second)};
    return true;
}

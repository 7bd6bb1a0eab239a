#include "number/arithmetic.h"

bool number_apply(Arithmetic operation, Number left, Number right, Number *result) {
    if (!arithmetic_is_bitwise(operation) &&
        (!arithmetic_keeps_integers(operation) || left.is_float || right.is_float)) {
        double real = float_apply(operation, number_to_float(left), number_to_float(right));
        *result = (Number){.is_float = true, .real = real};
        return true;
    }
    int64_t first, second;
    if (!number_to_integer(left, &first) || !number_to_integer(right, &second) ||
        integer_divides_by_zero(operation, second)) {
        return false;
    }
    *result = (Number){.integer = integer_apply(operation, first, second)};
    return true;
}

/* Handlers for the operators on numbers, and for concatenation. */
#ifndef MOONSTEP_EXECUTE_HANDLERS_ARITHMETIC_H
#define MOONSTEP_EXECUTE_HANDLERS_ARITHMETIC_H

#include "execute/handlers/machine.h"
#include "execute/operator.h"
#include "memory/collector.h"
#include "object/convert.h"

/* `operation` is a constant wherever this is inlined, so only its own case remains. A binary
 * operator steps over the MMBIN that follows it. */
ALWAYS_INLINE bool calculate(Machine *machine, Arithmetic operation, const Value *left,
                             const Value *right) {
    if (arithmetic_keeps_integers(operation) && left->tag == TAG_INTEGER &&
        LIKELY(right->tag == TAG_INTEGER)) {
        if (UNLIKELY(integer_divides_by_zero(operation, right->as.integer))) {
            return false;
        }
        int64_t result = integer_apply(operation, left->as.integer, right->as.integer);
        value_set_integer(register_a(machine), result);
        return advance(machine, 2);
    }
    if (arithmetic_is_bitwise(operation)) {
        int64_t first;
        int64_t second;
        if (!value_is_number(left) || !value_is_number(right) ||
            !number_to_integer(value_number(left), &first) ||
            !number_to_integer(value_number(right), &second)) {
            return false;
        }
        value_set_integer(register_a(machine), integer_apply(operation, first, second));
        return advance(machine, 2);
    }
    double x = left->as.number;
    double y = right->as.number;
    if (UNLIKELY(left->tag != TAG_FLOAT || right->tag != TAG_FLOAT) &&
        (!value_as_float(left, &x) || !value_as_float(right, &y))) {
        return false;
    }
    value_set_float(register_a(machine), float_apply(operation, x, y));
    return advance(machine, 2);
}

ALWAYS_INLINE bool calculate_with_constant(Machine *machine, Arithmetic operation, Tag tag) {
    return calculate(machine, operation, register_b(machine),
                     &(Value){machine->pc->constant, .tag = tag});
}

#define ARITHMETIC_HANDLERS(name, operation)                                            \
    HANDLER(name) {                                                                     \
        return calculate(machine, operation, register_b(machine), register_c(machine)); \
    }                                                                                   \
    HANDLER(name##_integer) {                                                           \
        return calculate_with_constant(machine, operation, TAG_INTEGER);                \
    }                                                                                   \
    HANDLER(name##_float) {                                                             \
        return calculate_with_constant(machine, operation, TAG_FLOAT);                  \
    }

ARITHMETIC_HANDLERS(add, ARITHMETIC_ADD)
ARITHMETIC_HANDLERS(subtract, ARITHMETIC_SUBTRACT)
ARITHMETIC_HANDLERS(multiply, ARITHMETIC_MULTIPLY)
ARITHMETIC_HANDLERS(modulo, ARITHMETIC_MODULO)
ARITHMETIC_HANDLERS(power, ARITHMETIC_POWER)
ARITHMETIC_HANDLERS(divide, ARITHMETIC_DIVIDE)
ARITHMETIC_HANDLERS(floor_divide, ARITHMETIC_FLOOR_DIVIDE)
ARITHMETIC_HANDLERS(bit_and, ARITHMETIC_AND)
ARITHMETIC_HANDLERS(bit_or, ARITHMETIC_OR)
ARITHMETIC_HANDLERS(bit_xor, ARITHMETIC_XOR)
ARITHMETIC_HANDLERS(shift_left, ARITHMETIC_SHIFT_LEFT)
ARITHMETIC_HANDLERS(shift_right, ARITHMETIC_SHIFT_RIGHT)

HANDLER(shift_constant) {
    return calculate(machine, ARITHMETIC_SHIFT_LEFT,
                     &(Value){machine->pc->constant, .tag = TAG_INTEGER}, register_b(machine));
}

HANDLER(negate) {
    const Value *operand = register_b(machine);
    return calculate(machine, ARITHMETIC_NEGATE, operand, operand) && advance(machine, -1);
}

HANDLER(bit_not) {
    const Value *operand = register_b(machine);
    return calculate(machine, ARITHMETIC_COMPLEMENT, operand, operand) && advance(machine, -1);
}

HANDLER(logical_not) {
    value_set_boolean(register_a(machine), value_is_false(register_b(machine)));
    return advance(machine, 1);
}

HANDLER(concatenate) {
    Value *first = register_a(machine);
    int count = machine->pc->b;
    for (int index = 0; index < count; index++) {
        if (UNLIKELY(!value_is_text(&first[index]))) {
            return false;
        }
    }
    if (UNLIKELY(collector_is_due(machine->global))) {
        return false;
    }
    machine_publish(machine, first + count);
    values_join(machine->thread, first, count);
    return advance(machine, 1);
}

#endif

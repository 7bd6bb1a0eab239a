/* Handlers for the operators on numbers, and for concatenation. */
#ifndef MOONSTEP_EXECUTE_HANDLERS_ARITHMETIC_H
#define MOONSTEP_EXECUTE_HANDLERS_ARITHMETIC_H

#include "execute/handlers/machine.h"
#include "execute/operator.h"
#include "memory/collector.h"
#include "object/convert.h"

ALWAYS_INLINE bool operand_as_float(const Machine *machine, Source source, double *number) {
    if (LIKELY(operand_tag(machine, source) == TAG_FLOAT)) {
        *number = operand_float(machine, source);
        return true;
    }
    *number = (double)operand_payload(machine, source).integer;
    return operand_tag(machine, source) == TAG_INTEGER;
}

/* `operation` is a constant wherever this is inlined, so only its own case remains. A binary
 * operator steps over the MMBIN that follows it. */
ALWAYS_INLINE bool calculate(Machine *machine, Arithmetic operation, Source left, Source right) {
    int width = operation >= ARITHMETIC_NEGATE ? 1 : 2;
    if (arithmetic_keeps_integers(operation) && operand_tag(machine, left) == TAG_INTEGER &&
        LIKELY(operand_tag(machine, right) == TAG_INTEGER)) {
        int64_t first = operand_payload(machine, left).integer;
        int64_t second = operand_payload(machine, right).integer;
        return LIKELY(!integer_divides_by_zero(operation, second)) &&
               produce_integer(machine, integer_apply(operation, first, second), width);
    }
    bool calls_out = operation == ARITHMETIC_MODULO || operation == ARITHMETIC_POWER ||
                     operation == ARITHMETIC_FLOOR_DIVIDE;
    double x;
    double y;
    if ((machine->is_fused && (calls_out || arithmetic_is_bitwise(operation))) ||
        UNLIKELY(!operand_as_float(machine, left, &x) || !operand_as_float(machine, right, &y))) {
        return false;
    }
    if (!arithmetic_is_bitwise(operation)) {
        return produce_float(machine, float_apply(operation, x, y), width);
    }
    Value first = operand(machine, left);
    Value second = operand(machine, right);
    return number_to_integer(value_number(&first), &first.as.integer) &&
           number_to_integer(value_number(&second), &second.as.integer) &&
           produce_integer(machine, integer_apply(operation, first.as.integer, second.as.integer),
                           width);
}

#define ARITHMETIC_HANDLERS(name, operation)                        \
    HANDLER(name) {                                                 \
        return calculate(machine, operation, FROM_B, FROM_C);       \
    }                                                               \
    HANDLER(name##_integer) {                                       \
        return calculate(machine, operation, FROM_B, FROM_INTEGER); \
    }                                                               \
    HANDLER(name##_float) {                                         \
        return calculate(machine, operation, FROM_B, FROM_FLOAT);   \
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
    return calculate(machine, ARITHMETIC_SHIFT_LEFT, FROM_INTEGER, FROM_B);
}

HANDLER(negate) {
    return calculate(machine, ARITHMETIC_NEGATE, FROM_B, FROM_B);
}

HANDLER(bit_not) {
    return calculate(machine, ARITHMETIC_COMPLEMENT, FROM_B, FROM_B);
}

HANDLER(logical_not) {
    Value value = operand(machine, FROM_B);
    value_set_boolean(&value, value_is_false(&value));
    return produce(machine, &value, 1);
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

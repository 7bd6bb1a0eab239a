/* Handlers for tests, jumps and loops. */
#ifndef MOONSTEP_EXECUTE_HANDLERS_BRANCHES_H
#define MOONSTEP_EXECUTE_HANDLERS_BRANCHES_H

#include "execute/handlers/machine.h"
#include "execute/loop.h"
#include "execute/operator.h"
#include "object/table.h"

/* A test does the JMP that follows it. The empty statement keeps this a branch: as a conditional
 * move it would make the next operation wait for the comparison. */
ALWAYS_INLINE bool branch(Machine *machine, bool jumps) {
    if (jumps) {
        __asm__ volatile("");
        return jump_by(machine, machine->pc->jump);
    }
    return advance(machine, 2);
}

/* Each test jumps if its outcome is `sense`. */
#define TEST(name)                                                \
    ALWAYS_INLINE bool test_##name(Machine *machine, bool sense); \
    HANDLER(if_##name) {                                          \
        return test_##name(machine, true);                        \
    }                                                             \
    HANDLER(unless_##name) {                                      \
        return test_##name(machine, false);                       \
    }                                                             \
    ALWAYS_INLINE bool test_##name(Machine *machine, bool sense)

ALWAYS_INLINE bool lacks_equal_metamethod(const Table *table) {
    return !table->metatable || (table->metatable->absent_metamethods & 1 << METAMETHOD_EQUAL);
}

TEST(equal) {
    uint8_t tag = operand_tag(machine, FROM_A);
    if (LIKELY(tag == operand_tag(machine, FROM_B)) &&
        LIKELY(tag == TAG_INTEGER || tag == TAG_SHORT_STRING)) {
        return branch(machine, (operand_payload(machine, FROM_A).integer ==
                                operand_payload(machine, FROM_B).integer) == sense);
    }
    if (machine->is_fused) {
        return false;
    }
    const Value *left = register_a(machine);
    const Value *right = register_b(machine);
    if (values_raw_equal(left, right)) {
        return branch(machine, sense);
    }
    bool is_final =
        tag != right->tag || (tag == TAG_TABLE ? lacks_equal_metamethod(left->as.table) &&
                                                     lacks_equal_metamethod(right->as.table)
                                               : tag != TAG_USERDATA);
    return is_final && branch(machine, !sense);
}

TEST(equal_tag) {
    return branch(machine, (operand_tag(machine, FROM_A) == machine->pc->b) == sense);
}

TEST(equal_name) {
    if (operand_payload(machine, FROM_A).string == machine->pc->constant.string &&
        operand_tag(machine, FROM_A) == TAG_SHORT_STRING) {
        return branch(machine, sense);
    }
    return branch(machine, !sense);
}

TEST(equal_integer) {
    uint8_t tag = operand_tag(machine, FROM_A);
    int64_t constant = machine->pc->constant.integer;
    if (LIKELY(tag == TAG_INTEGER)) {
        return branch(machine, (operand_payload(machine, FROM_A).integer == constant) == sense);
    }
    if (tag != TAG_FLOAT) {
        return branch(machine, !sense);
    }
    return !machine->is_fused &&
           branch(machine, integer_equals_float(constant, operand_float(machine, FROM_A)) == sense);
}

TEST(equal_float) {
    Value value = operand(machine, FROM_A);
    Value constant = operand(machine, FROM_FLOAT);
    return branch(machine, values_raw_equal(&value, &constant) == sense);
}

/* An integer constant here is small, and so is exact as a float. */
ALWAYS_INLINE bool is_exact_float(const Machine *machine, Source source, double *number) {
    *number = source == FROM_INTEGER ? (double)machine->pc->constant.integer
                                     : operand_float(machine, source);
    return source == FROM_INTEGER || operand_tag(machine, source) == TAG_FLOAT;
}

ALWAYS_INLINE bool order(Machine *machine, Source left, Source right, bool or_equal, bool sense) {
    if (LIKELY(operand_tag(machine, left) == TAG_INTEGER &&
               operand_tag(machine, right) == TAG_INTEGER)) {
        int64_t first = operand_payload(machine, left).integer;
        int64_t second = operand_payload(machine, right).integer;
        return branch(machine, (or_equal ? first <= second : first < second) == sense);
    }
    double x;
    double y;
    if (LIKELY(is_exact_float(machine, left, &x) && is_exact_float(machine, right, &y))) {
        return branch(machine, (or_equal ? x <= y : x < y) == sense);
    }
    if (machine->is_fused || left == FROM_INTEGER || right == FROM_INTEGER) {
        return false;
    }
    const Value *first = operand_register(machine, left);
    const Value *second = operand_register(machine, right);
    if (value_is_number(first) && value_is_number(second)) {
        return branch(machine, numbers_less(first, second, or_equal) == sense);
    }
    bool outcome;
    return values_order(first, second, or_equal, &outcome) && branch(machine, outcome == sense);
}

TEST(less) {
    return order(machine, FROM_A, FROM_B, false, sense);
}

TEST(at_most) {
    return order(machine, FROM_A, FROM_B, true, sense);
}

TEST(less_integer) {
    return order(machine, FROM_A, FROM_INTEGER, false, sense);
}

TEST(at_most_integer) {
    return order(machine, FROM_A, FROM_INTEGER, true, sense);
}

TEST(greater_integer) {
    return order(machine, FROM_INTEGER, FROM_A, false, sense);
}

TEST(at_least_integer) {
    return order(machine, FROM_INTEGER, FROM_A, true, sense);
}

TEST(truthy) {
    Value value = operand(machine, FROM_A);
    return branch(machine, value_is_false(&value) != sense);
}

/* For `and` and `or`, whose result is the value that was tested. */
TEST(truthy_keep) {
    Value value = operand(machine, FROM_B);
    if (value_is_false(&value) == sense) {
        return branch(machine, false);
    }
    value_copy(register_a(machine), &value);
    return branch(machine, true);
}

HANDLER(jump) {
    return jump_by(machine, machine->pc->distance);
}

HANDLER(jump_back) {
    machine_poll(machine, machine->pc);
    return run_jump(machine);
}

HANDLER(for_prepare) {
    Value *loop = register_a(machine);
    if (UNLIKELY(loop[LOOP_INDEX].tag != TAG_INTEGER || loop[LOOP_LIMIT].tag != TAG_INTEGER ||
                 loop[LOOP_STEP].tag != TAG_INTEGER || loop[LOOP_STEP].as.integer == 0)) {
        return false;
    }
    return loop_prepare_integers(loop, loop[LOOP_LIMIT].as.integer) ? advance(machine, 1)
                                                                    : run_jump(machine);
}

HANDLER(for_loop) {
    Value *loop = register_a(machine);
    if (LIKELY(loop[LOOP_STEP].tag == TAG_INTEGER)) {
        int64_t rounds = loop[LOOP_LIMIT].as.integer;
        if (UNLIKELY(rounds == 0)) {
            return advance(machine, 1);
        }
        int64_t index = integer_add(loop[LOOP_INDEX].as.integer, loop[LOOP_STEP].as.integer);
        loop[LOOP_LIMIT].as.integer = integer_subtract(rounds, 1);
        loop[LOOP_INDEX].as.integer = index;
        value_set_integer(&loop[LOOP_VARIABLE], index);
        return run_jump_back(machine);
    }
    if (machine->is_fused) {
        return false;
    }
    double step = loop[LOOP_STEP].as.number;
    double index = loop[LOOP_INDEX].as.number + step;
    double limit = loop[LOOP_LIMIT].as.number;
    if (!(step > 0 ? index <= limit : limit <= index)) {
        return advance(machine, 1);
    }
    loop[LOOP_INDEX].as.number = index;
    value_set_float(&loop[LOOP_VARIABLE], index);
    return run_jump_back(machine);
}

HANDLER(iterate_prepare) {
    Value *loop = register_a(machine);
    iteration_forget_position(loop);
    return LIKELY(value_is_nil(&loop[ITERATION_CLOSING])) && run_jump(machine);
}

HANDLER(iterate_loop) {
    Value *loop = register_a(machine);
    if (UNLIKELY(value_is_nil(&loop[ITERATION_VALUES]))) {
        return advance(machine, 1);
    }
    value_copy(&loop[ITERATION_CONTROL], &loop[ITERATION_VALUES]);
    return run_jump_back(machine);
}

#endif

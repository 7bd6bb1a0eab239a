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
    const Value *left = register_a(machine);
    const Value *right = register_b(machine);
    if (left->tag != right->tag) {
        return branch(machine, values_raw_equal(left, right) == sense);
    }
    if (LIKELY(left->tag == TAG_INTEGER || left->tag == TAG_SHORT_STRING)) {
        return branch(machine, (left->as.integer == right->as.integer) == sense);
    }
    if (values_raw_equal(left, right)) {
        return branch(machine, sense);
    }
    bool is_final = left->tag == TAG_TABLE ? lacks_equal_metamethod(left->as.table) &&
                                                 lacks_equal_metamethod(right->as.table)
                                           : left->tag != TAG_USERDATA;
    return is_final && branch(machine, !sense);
}

TEST(equal_tag) {
    return branch(machine, (register_a(machine)->tag == machine->pc->b) == sense);
}

TEST(equal_name) {
    const Value *value = register_a(machine);
    if (value->as.string == machine->pc->constant.string && value->tag == TAG_SHORT_STRING) {
        return branch(machine, sense);
    }
    return branch(machine, !sense);
}

TEST(equal_integer) {
    const Value *value = register_a(machine);
    int64_t constant = machine->pc->constant.integer;
    if (LIKELY(value->tag == TAG_INTEGER)) {
        return branch(machine, (value->as.integer == constant) == sense);
    }
    return branch(machine, (value->tag == TAG_FLOAT &&
                            integer_equals_float(constant, value->as.number)) == sense);
}

TEST(equal_float) {
    Value constant = {machine->pc->constant, .tag = TAG_FLOAT};
    return branch(machine, values_raw_equal(register_a(machine), &constant) == sense);
}

ALWAYS_INLINE bool order(Machine *machine, const Value *left, const Value *right, bool or_equal,
                         bool sense) {
    if (LIKELY(left->tag == TAG_INTEGER && right->tag == TAG_INTEGER)) {
        return branch(machine, numbers_less(left, right, or_equal) == sense);
    }
    if (LIKELY(left->tag == TAG_FLOAT && right->tag == TAG_FLOAT)) {
        return branch(machine, numbers_less(left, right, or_equal) == sense);
    }
    bool outcome;
    return values_order(left, right, or_equal, &outcome) && branch(machine, outcome == sense);
}

TEST(less) {
    return order(machine, register_a(machine), register_b(machine), false, sense);
}

TEST(at_most) {
    return order(machine, register_a(machine), register_b(machine), true, sense);
}

/* The constant is small, and so is exact as a float. */
ALWAYS_INLINE bool order_with_constant(Machine *machine, bool constant_first, bool or_equal,
                                       bool sense) {
    const Value *value = register_a(machine);
    Value constant = {machine->pc->constant, .tag = TAG_INTEGER};
    const Value *left = constant_first ? &constant : value;
    const Value *right = constant_first ? value : &constant;
    if (LIKELY(value->tag == TAG_INTEGER)) {
        return branch(machine, numbers_less(left, right, or_equal) == sense);
    }
    value_set_float(&constant, (double)constant.as.integer);
    return LIKELY(value->tag == TAG_FLOAT) &&
           branch(machine, numbers_less(left, right, or_equal) == sense);
}

TEST(less_integer) {
    return order_with_constant(machine, false, false, sense);
}

TEST(at_most_integer) {
    return order_with_constant(machine, false, true, sense);
}

TEST(greater_integer) {
    return order_with_constant(machine, true, false, sense);
}

TEST(at_least_integer) {
    return order_with_constant(machine, true, true, sense);
}

TEST(truthy) {
    return branch(machine, value_is_false(register_a(machine)) != sense);
}

/* For `and` and `or`, whose result is the value that was tested. */
TEST(truthy_keep) {
    const Value *value = register_b(machine);
    if (value_is_false(value) == sense) {
        return branch(machine, false);
    }
    value_copy(register_a(machine), value);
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

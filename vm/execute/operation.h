/* The executable form of an instruction, and the list of the interpreter's handlers.
 *
 * A handler does the common case of its instruction with the operands ready to use. Every other
 * case goes to the general path, which reads the portable instruction.
 *
 * To add a handler: list it here, write its run_ function under execute/handlers/, and choose it
 * in lower.c.
 */
#ifndef MOONSTEP_EXECUTE_OPERATION_H
#define MOONSTEP_EXECUTE_OPERATION_H

#include "object/state.h"

/* Registers are byte offsets from the frame's base. */
struct Operation {
    uint8_t
        handler;   /* What runs at full speed: `plain`, a fusion that starts with it, or a trap. */
    uint8_t plain; /* The handler of this instruction alone. */
    uint16_t a;
    uint16_t b;
    union {
        uint16_t c;
        uint16_t node; /* Where the name was found last time. */
        int16_t jump;  /* A test's distance in bytes, when it jumps. */
        uint16_t shortcut;
    };
    union {
        Payload constant;
        ptrdiff_t distance; /* In bytes. */
        Prototype *prototype;
        struct TableShape *shape;
        struct {
            FrameKind kind;
            uint32_t last_callee; /* The low bits of the C function that `shortcut` is for. */
        };
    };
};

/* clang-format off */

/* The right operand is a register, an integer constant or a float constant. */
#define OPERAND_FORMS(X, name) X(name) X(name##_integer) X(name##_float)

/* A test jumps when it holds, or when it does not. */
#define SENSES(X, name) X(if_##name) X(unless_##name)

#define PLAIN_HANDLERS(X) \
    X(move) X(load) X(load_and_skip) X(load_nils) X(get_upvalue) X(set_upvalue) \
    X(get_global) X(get_field) X(get_index) X(get_table) X(get_method) \
    X(set_global) X(set_global_constant) X(set_field) X(set_field_constant) \
    X(set_index) X(set_index_constant) X(set_table) X(set_table_constant) \
    X(new_table) X(new_record) X(set_list) X(length) X(concatenate) \
    OPERAND_FORMS(X, add) OPERAND_FORMS(X, subtract) OPERAND_FORMS(X, multiply) \
    OPERAND_FORMS(X, modulo) OPERAND_FORMS(X, power) OPERAND_FORMS(X, divide) \
    OPERAND_FORMS(X, floor_divide) OPERAND_FORMS(X, bit_and) OPERAND_FORMS(X, bit_or) \
    OPERAND_FORMS(X, bit_xor) OPERAND_FORMS(X, shift_left) OPERAND_FORMS(X, shift_right) \
    X(shift_constant) X(negate) X(bit_not) X(logical_not) \
    SENSES(X, equal) SENSES(X, equal_tag) SENSES(X, equal_name) SENSES(X, equal_integer) \
    SENSES(X, equal_float) \
    SENSES(X, less) SENSES(X, at_most) SENSES(X, less_integer) SENSES(X, at_most_integer) \
    SENSES(X, greater_integer) SENSES(X, at_least_integer) SENSES(X, truthy) \
    SENSES(X, truthy_keep) \
    X(jump) X(jump_back) X(for_prepare) X(for_loop) X(iterate_prepare) X(iterate_loop) \
    X(closure) X(close) X(varargs) \
    CALLING_HANDLERS(X)

/* These enter or leave a frame and report no event, so they do not run while calls are traced. */
#define CALLING_HANDLERS(X) \
    X(call) X(call_open) X(tail_call) X(iterate) X(return_none) X(return_one) X(return_many)

/* Pairs that run with one dispatch: the commonest in the benchmark's tuned programs. The first of
 * a pair always goes on to the second. */
#define FUSED_HANDLERS(X) \
    X(move, move) X(move, call) X(move, tail_call) X(move, load) X(move, get_upvalue) \
    X(move, add_integer) X(move, for_loop) X(move, get_field) \
    X(load, call) X(load, load) X(load, move) X(load, for_prepare) X(load, return_one) \
    X(load, get_upvalue) \
    X(get_upvalue, move) X(get_upvalue, get_field) X(get_upvalue, get_table) \
    X(get_upvalue, get_upvalue) X(get_upvalue, add_integer) X(get_upvalue, length) \
    X(get_upvalue, load) X(get_upvalue, call) \
    X(get_global, get_field) X(get_global, move) X(get_global, call) \
    X(get_field, get_field) X(get_field, get_table) X(get_field, move) X(get_field, call) \
    X(get_field, multiply) X(get_field, subtract) X(get_field, add) X(get_field, add_integer) \
    X(get_field, if_truthy) X(get_field, unless_truthy) X(get_field, unless_less) \
    X(get_field, unless_equal_name) \
    X(get_table, get_table) X(get_table, get_field) X(get_table, add) X(get_table, multiply) \
    X(get_table, move) X(get_table, call) X(get_table, if_truthy) X(get_table, unless_truthy) \
    X(get_method, call) X(get_method, move) \
    X(set_field, set_field) X(set_field, get_field) X(set_field, return_none) \
    X(set_table, for_loop) \
    X(set_upvalue, get_upvalue) \
    X(length, add_integer) X(length, call) \
    X(add, for_loop) X(add, return_one) X(add, add) X(add, set_field) X(add, get_field) \
    X(add_integer, call) X(add_integer, return_one) X(add_integer, get_table) \
    X(add_integer, set_table) X(add_integer, set_field) X(add_integer, set_upvalue) \
    X(add_integer, jump_back) \
    X(subtract, get_field) X(subtract, multiply) \
    X(multiply, add) X(multiply, subtract) X(multiply, get_field)

/* The commonest record plans have handlers of their own, which need not look the plan up. */
#define RECORDING_HANDLERS(X) \
    X(record_line, PLAN_LINE) X(record_write, PLAN_WRITE) X(record_line_and_write, PLAN_LINE | PLAN_WRITE)

typedef enum Handler {
    HANDLER_control, /* These three belong to no instruction; see `detour` in machine.h. */
    HANDLER_complete,
    HANDLER_leave,
    HANDLER_general,
    HANDLER_trap,
    HANDLER_instrument,
#define X(name, flags) HANDLER_##name,
    RECORDING_HANDLERS(X)
#undef X
#define X(name) HANDLER_##name,
    PLAIN_HANDLERS(X)
#undef X
#define X(first, second) HANDLER_##first##_then_##second,
    FUSED_HANDLERS(X)
#undef X
    HANDLER_COUNT,
    FIRST_PLAIN_HANDLER = HANDLER_move,
    FIRST_CALLING_HANDLER = HANDLER_call,
    PLAIN_HANDLER_COUNT = HANDLER_return_many + 1,
} Handler;

/* clang-format on */

/* Whether its instruction may be the second half of another, which a count hook does not count. */
ALWAYS_INLINE bool handler_may_be_uncounted(Handler handler) {
    return handler == HANDLER_jump || handler == HANDLER_jump_back || handler == HANDLER_iterate ||
           handler == HANDLER_iterate_loop || handler == HANDLER_return_many;
}

static_assert(HANDLER_COUNT <= UINT8_MAX + 1, "a handler is one byte");

#endif

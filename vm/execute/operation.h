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

#include "execute/fusions.h"
#include "object/state.h"

/* A is a register's number. B and C, as registers, are byte offsets from the frame's base. */
struct Operation {
    uint16_t
        handler;   /* What runs at full speed: `plain`, a fusion that starts with it, or a trap. */
    uint8_t plain; /* The handler of this instruction alone. */
    uint8_t a;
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
        const Value *location; /* Where an upvalue was last time. Only a guess. */
        struct TableShape *shape;
        struct {
            FrameKind kind;
            /* The distance to a Lua function's code, or the low bits of the C function that
             * `shortcut` is for. Only a guess. */
            int32_t last_callee;
        };
    };
};

/* Where a handler takes an operand from. */
typedef enum Source {
    FROM_NONE = 0,
    FROM_A = 1 << 0,
    FROM_B = 1 << 1,
    FROM_C = 1 << 2,
    FROM_INTEGER = 1 << 3, /* The operation's constant. */
    FROM_FLOAT = 1 << 4,
    FROM_AB = FROM_A | FROM_B,
    FROM_AC = FROM_A | FROM_C,
    FROM_BC = FROM_B | FROM_C,
    FROM_ABC = FROM_A | FROM_B | FROM_C,
} Source;

/* clang-format off */

/* The right operand is a register, an integer constant or a float constant. */
#define OPERAND_FORMS(X, name) X(name, BC, true) X(name##_integer, B, true) X(name##_float, B, true)

/* A test jumps when it holds, or when it does not. */
#define SENSES(X, name, reads) X(if_##name, reads, false) X(unless_##name, reads, false)

/* Each has the registers that it reads with `operand`, and whether it ends with `produce`. In a
 * fusion, what one handler produces goes straight to the next. */
#define PLAIN_HANDLERS(X) \
    X(move, B, true) X(load, NONE, true) X(load_and_skip, NONE, true) X(load_nils, NONE, false) \
    X(get_upvalue, NONE, true) X(set_upvalue, A, false) \
    X(get_global, NONE, true) X(get_field, B, true) X(get_index, B, true) X(get_table, BC, true) \
    X(get_method, B, true) \
    X(set_global, B, false) X(set_global_constant, NONE, false) \
    X(set_field, AB, false) X(set_field_constant, A, false) \
    X(set_index, AC, false) X(set_index_constant, A, false) \
    X(set_table, ABC, false) X(set_table_constant, AB, false) \
    X(new_table, NONE, false) X(new_record, NONE, true) X(set_list, NONE, false) \
    X(length, B, true) X(concatenate, NONE, false) \
    OPERAND_FORMS(X, add) OPERAND_FORMS(X, subtract) OPERAND_FORMS(X, multiply) \
    OPERAND_FORMS(X, modulo) OPERAND_FORMS(X, power) OPERAND_FORMS(X, divide) \
    OPERAND_FORMS(X, floor_divide) OPERAND_FORMS(X, bit_and) OPERAND_FORMS(X, bit_or) \
    OPERAND_FORMS(X, bit_xor) OPERAND_FORMS(X, shift_left) OPERAND_FORMS(X, shift_right) \
    X(shift_constant, B, true) X(negate, B, true) X(bit_not, B, true) X(logical_not, B, true) \
    SENSES(X, equal, AB) SENSES(X, equal_tag, A) SENSES(X, equal_name, A) \
    SENSES(X, equal_integer, A) SENSES(X, equal_float, A) \
    SENSES(X, less, AB) SENSES(X, at_most, AB) \
    SENSES(X, less_integer, A) SENSES(X, at_most_integer, A) \
    SENSES(X, greater_integer, A) SENSES(X, at_least_integer, A) \
    SENSES(X, truthy, A) SENSES(X, truthy_keep, B) \
    X(jump, NONE, false) X(jump_back, NONE, false) X(for_prepare, NONE, false) \
    X(for_loop, NONE, false) X(iterate_prepare, NONE, false) X(iterate_loop, NONE, false) \
    X(closure, NONE, false) X(close, NONE, false) X(varargs, NONE, false) \
    CALLING_HANDLERS(X)

/* These enter or leave a frame and report no event, so they do not run while calls are traced. */
#define CALLING_HANDLERS(X) \
    X(call, A, false) X(call_open, NONE, false) X(tail_call, NONE, false) X(iterate, NONE, false) \
    X(return_none, NONE, false) X(return_one, A, false) X(return_many, NONE, false)

/* Without optimisation a fusion gains nothing, and each would add to the interpreter's C frame. */
#ifndef __OPTIMIZE__
#undef FUSED_PAIRS
#undef FUSED_TRIPLES
#define FUSED_PAIRS(X) X(move, move, NONE)
#define FUSED_TRIPLES(X)
#endif

#define PAIR_NAME(prefix, first, second, from) prefix##first##_then_##second##_##from
#define TRIPLE_NAME(prefix, first, second, from, third, then_from) \
    prefix##first##_then_##second##_##from##_then_##third##_##then_from

/* The commonest plans have handlers of their own, in which the flags are constants. */
#define RECORDING_HANDLERS(X) \
    X(keep_arguments, PLAN_ARGUMENTS) \
    X(record_line, PLAN_LINE) X(record_write, PLAN_WRITE) \
    X(record_line_and_write, PLAN_LINE | PLAN_WRITE) \
    X(record_leave, PLAN_LEAVE) X(record_line_and_leave, PLAN_LINE | PLAN_LEAVE) \
    X(record_scope_end, PLAN_SCOPE_END) X(record_scope_end_and_line, PLAN_SCOPE_END | PLAN_LINE)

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
#define X(name, reads, produces) HANDLER_##name,
    PLAIN_HANDLERS(X)
#undef X
#define X(...) PAIR_NAME(HANDLER_, __VA_ARGS__),
    FUSED_PAIRS(X)
#undef X
#define X(...) TRIPLE_NAME(HANDLER_, __VA_ARGS__),
    FUSED_TRIPLES(X)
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

static_assert(PLAIN_HANDLER_COUNT <= UINT8_MAX + 1, "a plain handler is one byte");

#endif

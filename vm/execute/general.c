#include "execute/general.h"

#include "debug/events.h"
#include "execute/call.h"
#include "execute/closing.h"
#include "execute/control.h"
#include "execute/flow.h"
#include "execute/loop.h"
#include "execute/lower.h"
#include "execute/operator.h"
#include "execute/shape.h"
#include "execute/stack.h"
#include "history/record.h"
#include "memory/collector.h"
#include "object/table_size.h"

static Operation *next_operation(const lua_State *thread, Instruction instruction) {
    return thread->frame->pc + flow_width(instruction);
}

static Operation *call_metamethod(lua_State *thread, Value *function, FrameExit exit, int wanted) {
    FrameKind kind = {.exit = exit, .wanted = (int16_t)wanted};
    Operation *entry = call_begin(thread, function, kind);
    return entry ? entry : general_complete(thread);
}

/* `call` is the metamethod call that an operator has pushed, or NULL if it has finished. */
static Operation *after_operator(lua_State *thread, Value *call, int wanted) {
    FrameExit exit = wanted == 0                         ? EXIT_NO_RESULT
                     : thread->global->journal.recording ? EXIT_GENERAL
                                                         : EXIT_TO_REGISTER;
    return call ? call_metamethod(thread, call, exit, wanted) : thread->frame->pc + 1;
}

static Operation *branch(const lua_State *thread, Instruction instruction, bool outcome) {
    return thread->frame->pc + (outcome == instruction_k(instruction) ? 1 : 2);
}

static Operation *compare(lua_State *thread, Instruction instruction, const Value *left,
                          const Value *right) {
    Opcode opcode = instruction_opcode(instruction);
    bool is_equality = opcode == OP_EQ || opcode == OP_EQK || opcode == OP_EQI;
    bool or_equal = opcode == OP_LE || opcode == OP_LEI || opcode == OP_GEI;
    bool result;
    Value *call = is_equality ? operator_equal(thread, left, right, &result)
                              : operator_less(thread, left, right, or_equal, &result);
    if (!call) {
        return branch(thread, instruction, result);
    }
    thread->frame->negates_result = result;
    return call_metamethod(thread, call, EXIT_GENERAL, 1);
}

static Operation *compare_with_immediate(lua_State *thread, Instruction instruction,
                                         const Value *operand) {
    Value immediate = value_of_integer(instruction_sb(instruction));
    if (instruction_c(instruction)) {
        value_set_float(&immediate, instruction_sb(instruction));
    }
    return instruction_opcode(instruction) >= OP_GTI
               ? compare(thread, instruction, &immediate, operand)
               : compare(thread, instruction, operand, &immediate);
}

/* The MMBIN that follows a binary operator has its operands as the source wrote them. */
static Operation *do_arithmetic(lua_State *thread, const Instruction *instructions, Value *result) {
    CallFrame *frame = thread->frame;
    Instruction fallback = instructions[1];
    Value immediate = value_of_integer(instruction_sb(fallback));
    const Value *first = frame->base + instruction_a(fallback);
    const Value *second = &immediate;
    if (instruction_opcode(fallback) == OP_MMBIN) {
        second = frame->base + instruction_b(fallback);
    } else if (instruction_opcode(fallback) == OP_MMBINK) {
        second = &frame_prototype(frame)->constants[instruction_b(fallback)];
    }
    bool swapped = instruction_k(fallback);
    frame->pc++;
    thread->hook_countdown -=
        (events_for_hook(thread) & LUA_MASKCOUNT) && thread->hook_countdown > 1;
    Value *call = operator_arithmetic(thread, instruction_c(fallback) - FALLBACK_FIRST_EVENT,
                                      swapped ? second : first, swapped ? first : second, result);
    return after_operator(thread, call, 1);
}

/* An instruction that allocates leaves its result in the highest live register. */
static Operation *collect_after(lua_State *thread, Instruction instruction) {
    thread->top = thread->frame->base + instruction_a(instruction) + 1;
    collector_check(thread);
    return next_operation(thread, instruction);
}

static Operation *concatenate(lua_State *thread, Instruction instruction) {
    Value *call = operator_concatenate(thread, thread->frame->base + instruction_a(instruction));
    return call ? call_metamethod(thread, call, EXIT_GENERAL, 1)
                : collect_after(thread, instruction);
}

static Operation *new_table(lua_State *thread, const Instruction *instruction, Value *result) {
    Operation *operation = thread->frame->pc;
    bool is_record = operation->plain == HANDLER_new_record;
    size_t array_size = new_table_array_size(instruction);
    if (is_record && !operation->shape) {
        shape_learn(thread, frame_prototype(thread->frame), operation);
    }
    if (is_record && operation->shape) {
        table_new_shaped(thread, result, array_size, operation->shape);
    } else {
        table_new(thread, result, array_size, new_table_entry_count(instruction));
    }
    return collect_after(thread, *instruction);
}

static void set_list(lua_State *thread, const Instruction *instruction, const Value *target) {
    Table *table = target->as.table;
    size_t count = (size_t)instruction_b(*instruction);
    count = count ? count : (size_t)(thread->top - target) - 1;
    size_t start = new_table_array_size(instruction); /* SETLIST encodes it as NEWTABLE does. */
    if (start + count > table->array_size) {
        table_grow_array(thread, table, start + count);
    }
    for (size_t index = 0; index < count; index++) {
        store_value(thread, &table->header, &table->array[start + index], &target[index + 1]);
    }
}

static void copy_varargs(lua_State *thread, Instruction instruction) {
    int count = thread->frame->vararg_count;
    stack_reserve(thread, count);
    Value *base = thread->frame->base;
    thread->top = results_move(base + instruction_a(instruction), base - 1 - count, count,
                               instruction_c(instruction) - 1);
}

static Operation *close_variables(lua_State *thread, const Value *level) {
    upvalues_close(thread, level);
    if (!closing_is_due(thread, level)) {
        return thread->frame->pc + 1;
    }
    return call_metamethod(thread, closing_push_call(thread, LUA_OK), EXIT_GENERAL, 0);
}

/* `frame->pending_results` values start at `first`. */
static Operation *leave_frame(lua_State *thread, Value *first) {
    CallFrame *frame = thread->frame;
    int count = frame->pending_results;
    upvalues_close(thread, frame->base);
    thread->top = first + count;
    if (UNLIKELY(closing_is_due(thread, frame->base))) {
        thread->top = thread->top > frame_end(frame) ? thread->top : frame_end(frame);
        return call_metamethod(thread, closing_push_call(thread, LUA_OK), EXIT_GENERAL, 0);
    }
    bool was_entry = frame->kind.flags & FRAME_ENTRY;
    call_finish(thread, count);
    return was_entry ? NULL : general_resume(thread);
}

Operation *general_resume(lua_State *thread) {
    return frame_is_lua(thread->frame) ? general_complete(thread) : control_complete(thread);
}

static Operation *do_return(lua_State *thread, Value *first, int count) {
    thread->frame->pending_results = count == LUA_MULTRET ? (int)(thread->top - first) : count;
    return leave_frame(thread, first);
}

Operation *general_call(lua_State *thread, Value *function) {
    const Operation *pc = thread->frame->pc;
    Operation *next;
    if (control_try(thread, function, pc->kind, &next)) {
        return next;
    }
    next = pc->plain == HANDLER_tail_call ? call_begin_tail(thread, function)
                                          : call_begin(thread, function, pc->kind);
    return next ? next : thread->frame->pc + 1;
}

/* `count` is B of a call instruction: the arguments and the function, or 0 for up to the top. */
static Operation *call(lua_State *thread, Value *function, int count) {
    if (count > 0) {
        thread->top = function + count;
    }
    return general_call(thread, function);
}

Operation *general_execute(lua_State *thread) {
    CallFrame *frame = thread->frame;
    Value *base = frame->base;
    const LuaClosure *closure = base[-1].as.lua_closure;
    const Prototype *prototype = closure->prototype;
    const Instruction *place = prototype->instructions + (frame->pc - prototype->operations);
    Instruction instruction = *place;
    const Value *constants = prototype->constants;
    int b = instruction_b(instruction);
    int c = instruction_c(instruction);
    Value *a = base + instruction_a(instruction);
    const Value *either = (instruction_k(instruction) ? constants : base) + c;
    Value index;
    if (!instruction_reads_top(instruction)) {
        thread->top = base + prototype->frame_size;
    }

    switch (instruction_opcode(instruction)) {
    case OP_GETTABUP:
        return after_operator(
            thread, operator_get(thread, closure->upvalues[b]->location, &constants[c], a), 1);
    case OP_GETTABLE:
        return after_operator(thread, operator_get(thread, base + b, base + c, a), 1);
    case OP_GETI:
        index = value_of_integer(c);
        return after_operator(thread, operator_get(thread, base + b, &index, a), 1);
    case OP_GETFIELD:
        return after_operator(thread, operator_get(thread, base + b, &constants[c], a), 1);
    case OP_SELF:
        index = *either; /* The key may be in the register that gets the object. */
        value_copy(a + 1, base + b);
        return after_operator(thread, operator_get(thread, base + b, &index, a), 1);
    case OP_SETTABUP: {
        const Value *object = closure->upvalues[instruction_a(instruction)]->location;
        return after_operator(thread, operator_set(thread, object, &constants[b], either), 0);
    }
    case OP_SETTABLE:
        return after_operator(thread, operator_set(thread, a, base + b, either), 0);
    case OP_SETI:
        index = value_of_integer(b);
        return after_operator(thread, operator_set(thread, a, &index, either), 0);
    case OP_SETFIELD:
        return after_operator(thread, operator_set(thread, a, &constants[b], either), 0);
    case OP_NEWTABLE:
        return new_table(thread, place, a);
    case OP_ADDI ... OP_SHR:
        return do_arithmetic(thread, place, a);
    case OP_UNM:
        return after_operator(
            thread, operator_arithmetic(thread, ARITHMETIC_NEGATE, base + b, base + b, a), 1);
    case OP_BNOT:
        return after_operator(
            thread, operator_arithmetic(thread, ARITHMETIC_COMPLEMENT, base + b, base + b, a), 1);
    case OP_LEN:
        return after_operator(thread, operator_length(thread, base + b, a), 1);
    case OP_CONCAT:
        thread->top = a + b;
        return concatenate(thread, instruction);
    case OP_CLOSE:
        return close_variables(thread, a);
    case OP_TBC:
        closing_register(thread, a);
        return frame->pc + 1;
    case OP_EQ ... OP_LE:
        return compare(thread, instruction, a, base + b);
    case OP_EQK:
        return compare(thread, instruction, a, &constants[b]);
    case OP_EQI ... OP_GEI:
        return compare_with_immediate(thread, instruction, a);
    case OP_CALL:
        return call(thread, a, b);
    case OP_TAILCALL:
        upvalues_close(thread, base);
        return call(thread, a, b);
    case OP_RETURN:
        /* After a tail call to C, a return hook sees the line of the call. */
        frame->pc -= b == 0 && instruction_opcode(place[-1]) == OP_TAILCALL;
        return do_return(thread, a, b - 1);
    case OP_RETURN0:
        return do_return(thread, a, 0);
    case OP_RETURN1:
        return do_return(thread, a, 1);
    case OP_FORPREP:
        return loop_prepare(thread, a) ? frame->pc + 1
                                       : frame->pc + 2 + instruction_bx(instruction);
    case OP_TFORPREP:
        closing_register(thread, a + ITERATION_CLOSING);
        return frame->pc + 1 + instruction_bx(instruction);
    case OP_TFORCALL:
        iteration_forget_position(a);
        return call(thread, iteration_push_call(a), 3);
    case OP_SETLIST:
        set_list(thread, place, a);
        return next_operation(thread, instruction);
    case OP_CLOSURE:
        closure_instantiate(thread, a, frame->pc->prototype, base);
        return collect_after(thread, instruction);
    case OP_VARARG:
        copy_varargs(thread, instruction);
        return frame->pc + 1;
    default: /* The handlers of the other opcodes cover every case. */
        return next_operation(thread, instruction);
    }
}

Operation *general_complete(lua_State *thread) {
    CallFrame *frame = thread->frame;
    if (frame->pc->plain >= FIRST_CALLING_HANDLER && frame->pc->plain <= HANDLER_iterate) {
        return frame->pc + 1;
    }
    const Prototype *prototype = frame_prototype(frame);
    const Instruction *place = prototype->instructions + (frame->pc - prototype->operations);
    Value *a = frame->base + frame->pc->a;
    switch (instruction_opcode(*place)) {
    case OP_MMBIN ... OP_MMBINK:
    case OP_GETTABUP ... OP_GETFIELD:
    case OP_SELF:
    case OP_UNM ... OP_LEN:
        if (record_focus(thread)) {
            record_writer(thread, frame);
            record_slot(thread, a);
        }
        value_copy(a, thread->top - 1);
        return frame->pc + 1;
    case OP_EQ ... OP_GEI:
        return branch(thread, *place, value_is_false(thread->top - 1) == frame->negates_result);
    case OP_CONCAT:
        operator_concatenate_accept(thread);
        return concatenate(thread, *place);
    case OP_CLOSE:
        return close_variables(thread, a);
    case OP_RETURN:
        return leave_frame(thread, a);
    default:
        return frame->pc + 1;
    }
}

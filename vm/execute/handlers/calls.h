/* Handlers that enter and leave functions. A call to Lua stays in the interpreter's loop. */
#ifndef MOONSTEP_EXECUTE_HANDLERS_CALLS_H
#define MOONSTEP_EXECUTE_HANDLERS_CALLS_H

#include "debug/events.h"
#include "execute/call.h"
#include "execute/handlers/branches.h"
#include "execute/handlers/variables.h"
#include "execute/shortcut.h"
#include "library/builtins.h"
#include "object/table.h"

ALWAYS_INLINE bool stack_fits(const Machine *machine, const Value *base, int count,
                              const Prototype *prototype) {
    const Value *limit = machine->thread->stack_limit;
    return LIKELY((uintptr_t)base + prototype->stack_bytes <= (uintptr_t)limit) &&
           (LIKELY(count >= prototype->argument_count) ||
            (!machine->is_fused && limit - base >= count + call_room(prototype)));
}

/* Starts the function under `base` in the machine's frame. */
ALWAYS_INLINE bool start(Machine *machine, Value *base, int count, const Prototype *prototype) {
    if (!machine->is_fused && UNLIKELY(count < prototype->argument_count)) {
        base = arguments_arrange(machine->frame, base, count, prototype);
    }
    machine->frame->base = base;
    machine->frame->pc = NULL;
    machine->base = base;
    Operation *call = machine->pc;
    uintptr_t guess = (uintptr_t)call + (uintptr_t)(intptr_t)call->last_callee;
    if (guess_holds(guess, prototype->entry)) {
        machine->pc = (Operation *)guess; /* NOLINT(performance-no-int-to-ptr) */
    } else {
        call->last_callee = (int32_t)((uintptr_t)prototype->entry - (uintptr_t)call);
        machine->pc = prototype->entry;
    }
    machine_poll(machine, NULL);
    return true;
}

ALWAYS_INLINE bool call_lua(Machine *machine, Value *function, int count,
                            const Prototype *prototype) {
    CallFrame *frame = machine->frame;
    if (UNLIKELY(!stack_fits(machine, function + 1, count, prototype) ||
                 frame == machine->thread->last_frame)) {
        return false;
    }
    frame->pc = machine->pc;
    frame[1].kind = machine->pc->kind;
    machine->frame = frame + 1;
    return start(machine, function + 1, count, prototype);
}

/* A C function may move the stack and the frames, and may set a hook. */
ALWAYS_INLINE bool call_c(Machine *machine, Value *function, int count, lua_CFunction code) {
    lua_State *thread = machine->thread;
    Value *top = function + 1 + count;
    if (UNLIKELY(top + LUA_MINSTACK > thread->stack_limit ||
                 machine->frame == thread->last_frame)) {
        return false;
    }
    machine->frame->pc = machine->pc;
    thread->frame = machine->frame + 1;
    thread->top = top;
    frame_start_c(machine->frame + 1, function, count, machine->pc->kind);

    count = code(thread);

    CallFrame *callee = thread->frame;
    if (UNLIKELY((callee->kind.exit >= EXIT_GENERAL) | thread->hook_mask |
                 global_wants_attention(machine->global))) {
        call_finish_c(thread, count);
        machine->dispatch = machine->tracing;
        machine->frame = thread->frame;
    } else {
        thread->top =
            results_move(callee->base - 1, thread->top - count, count, callee->kind.wanted);
        machine->frame = callee - 1;
    }
    machine->base = machine->frame->base;
    return advance(machine, 1);
}

ALWAYS_INLINE bool call_other(Machine *machine, Value *function, int count) {
    if (function->tag != TAG_LIGHT_FUNCTION) {
        return function->tag == TAG_C_CLOSURE &&
               call_c(machine, function, count, function->as.c_closure->function);
    }
    Operation *operation = machine->pc;
    lua_CFunction code = function->as.function;
    if (UNLIKELY((int32_t)(uintptr_t)code != operation->last_callee)) {
        shortcut_learn(operation, code);
    }
    const Shortcut *shortcut = &shortcuts[operation->shortcut];
    if (shortcut->function == code) {
        machine_publish(machine, function + 1 + count);
        if (!shortcut->run) {
            return function == register_a(machine) && detour(machine, HANDLER_control);
        }
        int results = shortcut->run(machine->thread, function, count);
        if (LIKELY(results != SHORTCUT_DECLINED)) {
            if (UNLIKELY(results != operation->kind.wanted)) {
                machine->thread->top =
                    results_move(function, function, results, operation->kind.wanted);
            }
            return advance(machine, 1);
        }
    }
    return call_c(machine, function, count, code);
}

ALWAYS_INLINE bool call_any(Machine *machine, Value *function, Value callee, int count) {
    if (LIKELY(callee.tag == TAG_LUA_CLOSURE)) {
        return call_lua(machine, function, count, callee.as.lua_closure->prototype);
    }
    return !machine->is_fused && call_other(machine, function, count);
}

HANDLER(call) {
    return call_any(machine, register_a(machine), operand(machine, FROM_A), machine->pc->b);
}

HANDLER(call_open) {
    Value *function = register_a(machine);
    return call_any(machine, function, operand(machine, FROM_A),
                    (int)(machine->thread->top - function) - 1);
}

/* A C function is called in the usual way, and the RETURN that follows passes its results on. */
HANDLER(tail_call) {
    if (machine->is_fused) {
        return false;
    }
    Value *function = register_a(machine);
    int count = (machine->pc->b ? machine->pc->b : (int)(machine->thread->top - function)) - 1;
    if (UNLIKELY(upvalues_open_from(machine->thread, machine->base))) {
        upvalues_close(machine->thread, machine->base);
    }
    if (function->tag != TAG_LUA_CLOSURE) {
        return call_other(machine, function, count);
    }
    const Prototype *prototype = function->as.lua_closure->prototype;
    Value *origin = frame_origin(machine->frame, running_closure(machine)->prototype);
    if (UNLIKELY(!stack_fits(machine, origin + 1, count, prototype))) {
        return false;
    }
    for (int index = 0; index <= count; index++) {
        value_copy(&origin[index], &function[index]);
    }
    frame_mark_tail_call(machine->frame);
    return start(machine, origin + 1, count, prototype);
}

/* Does what `next` would, or the iterator of `ipairs`, with no call. False if it cannot. */
ALWAYS_INLINE bool step_through_table(const Global *global, Value *loop) {
    Table *table = loop[ITERATION_STATE].as.table;
    const Value *control = &loop[ITERATION_CONTROL];
    Value *closing = &loop[ITERATION_CLOSING];
    Value *entry = &loop[ITERATION_VALUES];
    if (loop[ITERATION_FUNCTION].as.function == builtin_next) {
        if (UNLIKELY(!value_is_nil(closing) ||
                     (closing->as.integer == 0 && !value_is_nil(control)))) {
            return false;
        }
        closing->as.integer = (int64_t)table_next(table, (size_t)closing->as.integer, entry);
        if (closing->as.integer == 0) {
            value_set_nil(entry);
        }
        return true;
    }
    if (loop[ITERATION_FUNCTION].as.function != builtin_ipairs_step ||
        control->tag != TAG_INTEGER) {
        return false;
    }
    int64_t index = integer_add(control->as.integer, 1);
    const Value *slot =
        table_access(global, table, &(Value){.as.integer = index, .tag = TAG_INTEGER});
    if (UNLIKELY(!slot || value_is_nil(slot))) {
        value_set_nil(entry);
        return !table->metatable;
    }
    value_copy(&entry[1], slot);
    value_set_integer(&entry[0], index);
    return true;
}

HANDLER(iterate) {
    if (machine->is_fused) {
        return false;
    }
    Value *loop = register_a(machine);
    if (LIKELY(loop[ITERATION_FUNCTION].tag == TAG_LIGHT_FUNCTION &&
               loop[ITERATION_STATE].tag == TAG_TABLE && machine->pc->kind.wanted <= 2 &&
               step_through_table(machine->global, loop))) {
        return advance(machine, 1) && run_iterate_loop(machine);
    }
    iteration_forget_position(loop);
    Value *function = iteration_push_call(loop);
    return call_any(machine, function, value_of(function), 2);
}

ALWAYS_INLINE bool resume_caller(Machine *machine) {
    CallFrame *caller = machine->frame - 1;
    machine->frame = caller;
    machine->base = caller->base;
    machine->pc = caller->pc + 1;
    return true;
}

ALWAYS_INLINE bool return_values(Machine *machine, Value *origin, const Value *first, int count) {
    FrameKind kind = machine->frame->kind;
    if (machine->is_fused || UNLIKELY(kind.exit == EXIT_TRACED)) {
        return false;
    }
    if (kind.exit == EXIT_TO_REGISTER) {
        resume_caller(machine);
        results_move(machine->base + machine->frame->pc->a, first, count, 1);
        return true;
    }
    machine->thread->top = results_move(origin, first, count, kind.wanted);
    if (kind.exit == EXIT_GENERAL) {
        machine->thread->frame = machine->frame - 1;
        return detour(machine, kind.flags & FRAME_ENTRY ? HANDLER_leave : HANDLER_complete);
    }
    return resume_caller(machine);
}

HANDLER(return_none) {
    if (LIKELY(machine->frame->kind.exit == EXIT_NO_RESULT)) {
        return resume_caller(machine);
    }
    return return_values(machine, machine->base - 1, machine->base, 0);
}

HANDLER(return_one) {
    if (LIKELY(machine->frame->kind.exit == EXIT_ONE_RESULT)) {
        Value value = operand(machine, FROM_A);
        value_copy(machine->base - 1, &value);
        return resume_caller(machine);
    }
    return return_values(machine, machine->base - 1, register_a(machine), 1);
}

/* C is the number of parameters plus one in a vararg function, and otherwise 0. */
HANDLER(return_many) {
    const Operation *operation = machine->pc;
    const Value *first = register_a(machine);
    int count = operation->b ? operation->b - 1 : (int)(machine->thread->top - first);
    int shift = operation->c ? operation->c + machine->frame->vararg_count : 0;
    return !machine->is_fused &&
           (!operation->constant.integer || close_plainly(machine, machine->base)) &&
           return_values(machine, machine->base - 1 - shift, first, count);
}

#endif

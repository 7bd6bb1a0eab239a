/* The interpreter's working state, which the compiler keeps in registers.
 *
 * Each handler is a function `bool run_NAME(Machine *)`. It either does its instruction, moves `pc`
 * on and gives true, or changes nothing and gives false, for the general path to take over.
 *
 * As a step of a fusion, the same function is compiled with its commonest case alone. It then gives
 * false for the others, and is run again in full.
 */
#ifndef MOONSTEP_EXECUTE_HANDLERS_MACHINE_H
#define MOONSTEP_EXECUTE_HANDLERS_MACHINE_H

#include "object/prototype.h"
#include "object/store.h"

typedef struct Machine {
    Operation *pc;
    Value *base;
    CallFrame *frame;
    lua_State *thread;
    Global *global;
    const void *const *dispatch; /* The addresses of the handlers, or `tracing`. */
    const void *const *tracing;  /* The address of the tracer, for every handler. */

    /* These are constants in each step, so they cost nothing at run time. */
    bool is_fused;
    bool has_jumped;
    Source forwarded; /* The operands that are the result of the step before. */

    /* That result, which is in its register too. A float stays in a floating-point register. */
    uint8_t result_tag;
    Payload result;
    double result_float;
} Machine;

static inline void machine_begin_step(Machine *machine, bool is_fused, Source forwarded) {
    machine->is_fused = is_fused;
    machine->has_jumped = false;
    machine->forwarded = forwarded;
}

/* A compiler that optimises little, or that instruments, would give each inlined copy of a handler
 * its own part of a huge C frame, and take minutes over it. */
#if defined(__OPTIMIZE__) && !defined(MOONSTEP_CALLS_HANDLERS)
#define HANDLER(name) ALWAYS_INLINE bool run_##name(Machine *machine)
#else
#define HANDLER(name) static NEVER_INLINE bool run_##name(Machine *machine)
#endif

ALWAYS_INLINE Value *register_at(const Machine *machine, unsigned offset) {
    return (Value *)((char *)machine->base + offset);
}

ALWAYS_INLINE Value *register_a(const Machine *machine) {
    return machine->base + machine->pc->a;
}

ALWAYS_INLINE Value *register_b(const Machine *machine) {
    return register_at(machine, machine->pc->b);
}

ALWAYS_INLINE Value *register_c(const Machine *machine) {
    return register_at(machine, machine->pc->c);
}

ALWAYS_INLINE const Value *operand_register(const Machine *machine, Source source) {
    return source == FROM_A ? register_a(machine)
                            : (source == FROM_B ? register_b(machine) : register_c(machine));
}

ALWAYS_INLINE uint8_t operand_tag(const Machine *machine, Source source) {
    if (source >= FROM_INTEGER) {
        return source == FROM_INTEGER ? TAG_INTEGER : TAG_FLOAT;
    }
    return machine->forwarded & source ? machine->result_tag
                                       : operand_register(machine, source)->tag;
}

ALWAYS_INLINE Payload operand_payload(const Machine *machine, Source source) {
    if (source >= FROM_INTEGER) {
        return machine->pc->constant;
    }
    return machine->forwarded & source ? machine->result : operand_register(machine, source)->as;
}

/* For an operand whose tag is TAG_FLOAT. */
ALWAYS_INLINE double operand_float(const Machine *machine, Source source) {
    if (source >= FROM_INTEGER) {
        return machine->pc->constant.number;
    }
    return machine->forwarded & source ? machine->result_float
                                       : operand_register(machine, source)->as.number;
}

ALWAYS_INLINE Value operand(const Machine *machine, Source source) {
    return value_from_parts(operand_payload(machine, source), operand_tag(machine, source));
}

/* Whether a remembered address is still right. Code that then uses `guess` need not wait for the
 * loads that gave `actual`, since the processor predicts this branch. The compiler must not learn
 * that the two are equal, or it would use either. */
ALWAYS_INLINE bool guess_holds(uintptr_t guess, const void *actual) {
    __asm__("" : "+r"(guess));
    return LIKELY(guess == (uintptr_t)actual);
}

ALWAYS_INLINE LuaClosure *running_closure(const Machine *machine) {
    return machine->base[-1].as.lua_closure;
}

ALWAYS_INLINE bool advance(Machine *machine, int width) {
    machine->pc += width;
    return true;
}

/* These complete an instruction whose result goes to register A. */
ALWAYS_INLINE bool produce(Machine *machine, const Value *value, int width) {
    machine->result_tag = value->tag;
    machine->result = value->as;
    machine->result_float = value->as.number;
    value_copy(register_a(machine), value);
    return advance(machine, width);
}

ALWAYS_INLINE bool produce_integer(Machine *machine, int64_t integer, int width) {
    Value value = value_of_integer(integer);
    return produce(machine, &value, width);
}

ALWAYS_INLINE bool produce_float(Machine *machine, double number, int width) {
    machine->result_tag = TAG_FLOAT;
    machine->result.number = machine->result_float = number;
    value_set_float(register_a(machine), number);
    return advance(machine, width);
}

ALWAYS_INLINE bool jump_by(Machine *machine, ptrdiff_t bytes) {
    machine->has_jumped = true;
    machine->pc = (Operation *)((char *)machine->pc + bytes);
    return true;
}

/* Goes on at a part of the interpreter that belongs to no instruction. */
ALWAYS_INLINE bool detour(Machine *machine, Handler handler) {
    static const Operation detours[] = {
        {.handler = HANDLER_control}, {.handler = HANDLER_complete}, {.handler = HANDLER_leave}};
    machine->pc = (Operation *)&detours[handler - HANDLER_control];
    return true;
}

/* Before calling anything that may allocate or raise an error. `top` ends the live slots. */
ALWAYS_INLINE void machine_publish(Machine *machine, Value *top) {
    machine->frame->pc = machine->pc;
    machine->thread->frame = machine->frame;
    machine->thread->top = top;
}

/* The one check that running code pays for hooks and interrupts, on calls and backward jumps. */
ALWAYS_INLINE void machine_poll(Machine *machine, Operation *previous) {
    if (UNLIKELY(global_wants_attention(machine->global))) {
        __asm__ volatile(""); /* As a conditional move, this would delay the dispatch. */
        machine->frame->pc = previous;
        machine->dispatch = machine->tracing;
    }
}

ALWAYS_INLINE void machine_publish_frame(Machine *machine) {
    machine_publish(machine, machine->base + running_closure(machine)->prototype->frame_size);
}

/* Completes an instruction that stores. A watch on the slot is reported before the next one. */
ALWAYS_INLINE bool store_and_advance(Machine *machine, Object *owner, Value *slot, Value value) {
    if (LIKELY(store_is_plain(owner, &value))) {
        value_copy(slot, &value);
    } else if (machine->is_fused) {
        return false;
    } else {
        machine_publish_frame(machine);
        store_with_barrier(machine->thread, owner, slot, value.as, value.tag);
        machine_poll(machine, machine->pc);
    }
    return advance(machine, 1);
}

#endif

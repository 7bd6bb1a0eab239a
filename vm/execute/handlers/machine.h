/* The interpreter's working state, which the compiler keeps in registers.
 *
 * Each handler is a function `bool run_NAME(Machine *)`. It either does its instruction, moves `pc`
 * on and gives true, or changes nothing and gives false, for the general path to take over.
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
} Machine;

#define HANDLER(name) ALWAYS_INLINE bool run_##name(Machine *machine)

ALWAYS_INLINE Value *register_at(const Machine *machine, unsigned offset) {
    return (Value *)((char *)machine->base + offset);
}

ALWAYS_INLINE Value *register_a(const Machine *machine) {
    return register_at(machine, machine->pc->a);
}

ALWAYS_INLINE Value *register_b(const Machine *machine) {
    return register_at(machine, machine->pc->b);
}

ALWAYS_INLINE Value *register_c(const Machine *machine) {
    return register_at(machine, machine->pc->c);
}

ALWAYS_INLINE LuaClosure *running_closure(const Machine *machine) {
    return machine->base[-1].as.lua_closure;
}

ALWAYS_INLINE bool advance(Machine *machine, int width) {
    machine->pc += width;
    return true;
}

ALWAYS_INLINE bool jump_by(Machine *machine, ptrdiff_t bytes) {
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
        machine->frame->pc = previous;
        machine->dispatch = machine->tracing;
    }
}

ALWAYS_INLINE void machine_publish_frame(Machine *machine) {
    machine_publish(machine, machine->base + running_closure(machine)->prototype->frame_size);
}

/* Completes an instruction that stores. A watch on the slot is reported before the next one. */
ALWAYS_INLINE bool store_and_advance(Machine *machine, Object *owner, Value *slot,
                                     const Value *value) {
    if (LIKELY(store_is_plain(owner, value))) {
        value_copy(slot, value);
    } else {
        machine_publish_frame(machine);
        store_with_barrier(machine->thread, owner, slot, value->as, value->tag);
        machine_poll(machine, machine->pc);
    }
    return advance(machine, 1);
}

#endif

/* Handlers that move values among registers, constants, upvalues and varargs. */
#ifndef MOONSTEP_EXECUTE_HANDLERS_VARIABLES_H
#define MOONSTEP_EXECUTE_HANDLERS_VARIABLES_H

#include "execute/call.h"
#include "execute/closing.h"
#include "execute/handlers/machine.h"
#include "memory/collector.h"
#include "object/store.h"

HANDLER(move) {
    Value value = operand(machine, FROM_B);
    return produce(machine, &value, 1);
}

HANDLER(load) {
    return produce(machine, &(Value){machine->pc->constant, .tag = (uint8_t)machine->pc->b}, 1);
}

HANDLER(load_and_skip) {
    return run_load(machine) && advance(machine, 1);
}

HANDLER(load_nils) {
    Value *first = register_a(machine);
    for (Value *slot = first + machine->pc->b; slot >= first; slot--) {
        value_set_nil(slot);
    }
    return advance(machine, 1);
}

HANDLER(get_upvalue) {
    const Value *actual = running_closure(machine)->upvalues[machine->pc->b]->location;
    const Value *location = machine->pc->location;
    if (!guess_holds((uintptr_t)location, actual)) {
        location = machine->pc->location = actual;
    }
    return produce(machine, location, 1);
}

HANDLER(set_upvalue) {
    Upvalue *upvalue = running_closure(machine)->upvalues[machine->pc->b];
    return store_and_advance(machine, &upvalue->header, upvalue->location,
                             operand(machine, FROM_A));
}

HANDLER(closure) {
    if (UNLIKELY(collector_is_due(machine->global))) {
        return false;
    }
    Value *result = register_a(machine);
    machine_publish(machine, result + 1);
    closure_instantiate(machine->thread, result, machine->pc->prototype, machine->base);
    return advance(machine, 1);
}

/* Closes the upvalues from `level` up, unless there are to-be-closed variables among them. */
ALWAYS_INLINE bool close_plainly(Machine *machine, const Value *level) {
    if (UNLIKELY(closing_is_due(machine->thread, level))) {
        return false;
    }
    if (upvalues_open_from(machine->thread, level)) {
        upvalues_close(machine->thread, level);
    }
    return true;
}

HANDLER(close) {
    return close_plainly(machine, register_a(machine)) && advance(machine, 1);
}

HANDLER(varargs) {
    Value *first = register_a(machine);
    int count = machine->frame->vararg_count;
    if (UNLIKELY(machine->thread->stack_limit - first < count)) {
        return false;
    }
    machine->thread->top =
        results_move(first, machine->base - 1 - count, count, machine->pc->c - 1);
    return advance(machine, 1);
}

#endif

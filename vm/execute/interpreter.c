/* Joins the handlers into one function, each ending in its own jump to the next.
 *
 * Nothing here tests for a hook or a breakpoint. A breakpoint replaces one handler by the trap, and
 * a hook replaces the whole table of handlers by one that leads to the tracer.
 */
#include "execute/interpreter.h"

#include "debug/tracer.h"
#include "execute/general.h"
#include "execute/handlers/arithmetic.h"
#include "execute/handlers/branches.h"
#include "execute/handlers/calls.h"
#include "execute/handlers/tables.h"
#include "execute/handlers/variables.h"
#include "execute/instrument.h"

ALWAYS_INLINE void machine_load(Machine *machine, Operation *pc) {
    machine->pc = pc;
    machine->frame = machine->thread->frame;
    machine->base = machine->frame->base;
}

/* clang-format off */
void interpreter_loop(lua_State *thread, Operation *pc) {
    static const void *const handlers[HANDLER_COUNT] = {
        [HANDLER_general] = &&general,
        [HANDLER_trap] = &&trap,
        [HANDLER_instrument] = &&instrument,
        [HANDLER_control] = &&control,
        [HANDLER_complete] = &&complete,
        [HANDLER_leave] = &&leave,
#define X(name, flags) [HANDLER_##name] = &&handle_##name,
        RECORDING_HANDLERS(X)
#undef X
#define X(name, reads, produces) [HANDLER_##name] = &&handle_##name,
        PLAIN_HANDLERS(X)
#undef X
#define X(...) [PAIR_NAME(HANDLER_, __VA_ARGS__)] = &&PAIR_NAME(handle_, __VA_ARGS__),
        FUSED_PAIRS(X)
#undef X
#define X(...) [TRIPLE_NAME(HANDLER_, __VA_ARGS__)] = &&TRIPLE_NAME(handle_, __VA_ARGS__),
        FUSED_TRIPLES(X)
#undef X
    };
    static const void *const tracing[HANDLER_COUNT] = {
        [HANDLER_control] = &&control,
        [HANDLER_complete] = &&complete,
        [HANDLER_leave] = &&leave,
        [HANDLER_general ... HANDLER_COUNT - 1] = &&trace,
    };

    Machine machine = {.thread = thread, .global = thread->global, .tracing = tracing};

proceed:
    if (!pc) {
        return;
    }
    machine_load(&machine, pc);
    machine.dispatch = UNLIKELY(events_are_wanted(thread)) ? tracing : handlers;
    goto *machine.dispatch[machine.pc->handler];

#define DISPATCH do { goto *machine.dispatch[machine.pc->handler]; } while (0)

#define X(name, reads, produces)                                      \
    handle_##name:                                                    \
    machine_begin_step(&machine, false, FROM_NONE);                   \
    if (LIKELY(run_##name(&machine))) {                               \
        DISPATCH;                                                     \
    }                                                                 \
    goto general;
    PLAIN_HANDLERS(X)
#undef X

/* A step that cannot be done at once leaves the fusion for the instruction's own handler. */
#define STEP(name, from)                                              \
    machine_begin_step(&machine, true, FROM_##from);                  \
    if (UNLIKELY(!run_##name(&machine))) {                            \
        goto handle_##name;                                           \
    }                                                                 \
    if (machine.has_jumped) {                                         \
        DISPATCH;                                                     \
    }

#define X(first, second, from)                                        \
    PAIR_NAME(handle_, first, second, from):                          \
    STEP(first, NONE) STEP(second, from) DISPATCH;
    FUSED_PAIRS(X)
#undef X

#define X(first, second, from, third, then_from)                      \
    TRIPLE_NAME(handle_, first, second, from, third, then_from):      \
    STEP(first, NONE) STEP(second, from) STEP(third, then_from) DISPATCH;
    FUSED_TRIPLES(X)
#undef X

general:
    machine.frame->pc = machine.pc;
    thread->frame = machine.frame;
    pc = general_execute(thread);
    goto proceed;

control:
    pc = general_call(thread, machine.base + machine.frame->pc->a);
    goto proceed;

complete:
    pc = general_resume(thread);
    goto proceed;

leave:
    return;

#define X(name, flags)                                                \
    handle_##name:                                                    \
    if (LIKELY(instrument_try(thread, machine.frame, machine.pc, flags))) { \
        goto *handlers[machine.pc->plain];                            \
    }                                                                 \
    goto instrument;
    RECORDING_HANDLERS(X)
#undef X

instrument:
    instrument_run(thread, machine.frame, machine.pc);
    goto *handlers[machine.pc->plain];

trap:
    /* At full speed nothing records the previous instruction. A trap stands only where a line is
     * entered, and the tracer stays on wherever that is in doubt. */
    machine.frame->pc = NULL;

trace:
    if (!tracer_pass(thread, machine.frame, machine.pc)) {
        thread->frame = machine.frame;
        machine_load(&machine, tracer_visit(thread, machine.pc));
        if (!global_wants_attention(machine.global) && !events_for_hook(thread)) {
            machine.dispatch = handlers;
            goto *handlers[machine.pc->plain];
        }
        machine.dispatch = tracing;
    }
    if (machine.pc->plain >= FIRST_CALLING_HANDLER && tracer_wants_calls(thread)) {
        goto general;
    }
    goto *handlers[machine.pc->plain];
}
/* clang-format on */

#include "debug/tracer.h"

#include "debug/events.h"
#include "execute/error.h"
#include "execute/flow.h"
#include "execute/general.h"
#include "execute/instrument.h"
#include "history/redirect.h"
#include "object/convert.h"

static bool suits_operation(const Value *operand, Arithmetic operation) {
    int64_t integer;
    return value_is_number(operand) && (!arithmetic_is_bitwise(operation) ||
                                        number_to_integer(value_number(operand), &integer));
}

/* Whether the frame is at an arithmetic instruction that will need the MMBIN after it. */
static bool falls_back(const CallFrame *frame) {
    const Prototype *prototype = frame_prototype(frame);
    const Instruction *instruction = prototype->instructions + (frame->pc - prototype->operations);
    if (instruction_opcode(*instruction) < OP_ADDI || instruction_opcode(*instruction) > OP_SHR) {
        return false;
    }
    Instruction fallback = instruction[1];
    Arithmetic operation = instruction_c(fallback) - FALLBACK_FIRST_EVENT;
    return !suits_operation(frame->base + instruction_a(fallback), operation) ||
           (instruction_opcode(fallback) == OP_MMBIN &&
            !suits_operation(frame->base + instruction_b(fallback), operation));
}

static void count_instruction(lua_State *thread) {
    if (--thread->hook_countdown == 0) {
        thread->hook_countdown = thread->hook_period;
        events_call_hook(thread, LUA_HOOKCOUNT, -1);
    }
}

/* A hook that yields is not called again for the same instruction. */
static void run_hooks(lua_State *thread, int mask, int line, bool is_new_line) {
    if (mask & LUA_MASKCOUNT) {
        count_instruction(thread);
    }
    if ((mask & LUA_MASKLINE) && is_new_line) {
        events_call_hook(thread, LUA_HOOKLINE, line);
    }
    /* Lua counts an MMBIN that runs. The general path does so too, but cannot call the hook. */
    if ((mask & LUA_MASKCOUNT) && thread->hook_countdown == 1 && thread->status != LUA_YIELD &&
        falls_back(thread->frame)) {
        count_instruction(thread);
        thread->hook_countdown++;
    }
    if (UNLIKELY(thread->status == LUA_YIELD)) {
        thread->frame->kind.flags |= FRAME_HOOK_YIELDED;
        error_throw(thread, LUA_YIELD);
    }
}

/* Takes a pending interrupt, and says whether to report it to the event handler now. */
static bool take_interrupt(lua_State *thread) {
    ProbeState *probe = &thread->global->probe;
    if (LIKELY(!atomic_load_explicit(&probe->interrupted, memory_order_relaxed)) ||
        !atomic_exchange(&probe->interrupted, false)) {
        return false;
    }
    if (!probe->busy) {
        return true;
    }
    probe->interrupted_busy = true;
    if (probe->handlers.nested_interrupt) {
        int top = (int)(thread->top - thread->stack);
        probe->handlers.nested_interrupt(probe->handlers.context, thread);
        thread->top = thread->stack + top;
    }
    return false;
}

void tracer_take_nested_interrupt(lua_State *thread) {
    if (thread->global->probe.busy) {
        take_interrupt(thread);
    }
}

static void run_probe(lua_State *thread, unsigned traps, bool is_new_line) {
    ProbeState *probe = &thread->global->probe;
    unsigned line = is_new_line ? PROBE_LINE : 0;
    unsigned events = events_for_probe(thread) & (PROBE_INSTRUCTION | line);
    events |= take_interrupt(thread) ? PROBE_INTERRUPT | line : 0;
    events |= (traps & TRAP_LINE) && is_new_line ? PROBE_ARMED_LINE : 0;
    events |= traps & TRAP_POSITION ? PROBE_ARMED_POSITION : 0;
    if (UNLIKELY(probe->has_redirected) && !probe->busy) {
        probe->has_redirected = false;
        events |= PROBE_REDIRECTED;
    }
    if (events) {
        events_call_probe(thread, events);
    }
}

/* A change is reported while the frame is still at the instruction that made it. */
static void report(lua_State *thread, const Prototype *prototype, Operation *pc, bool is_new_line) {
    int position = (int)(pc - prototype->operations);
    events_poll_watches(thread, pc);
    if (UNLIKELY(redirect_is_pending(thread))) {
        return;
    }
    int mask = events_for_hook(thread);
    thread->frame->pc = pc;
    run_probe(thread, prototype->traps[position], is_new_line);
    if ((mask & (LUA_MASKCOUNT | LUA_MASKLINE)) && !redirect_is_pending(thread)) {
        run_hooks(thread, mask, prototype_line(prototype, position), is_new_line);
    }
}

static void visit(lua_State *thread, Operation *pc) {
    CallFrame *frame = thread->frame;
    const Prototype *prototype = frame_prototype(frame);
    Operation *last = frame->pc;
    int position = (int)(pc - prototype->operations);
    int previous = last ? (int)(last - prototype->operations) : -1;
    bool enters_iteration = flow_enters_iteration(prototype, previous);
    if (enters_iteration || flow_is_second_half(prototype, position)) {
        frame->pc = enters_iteration ? pc : last;
        events_settle(thread, !events_for_hook(thread) || events_concern_probe(thread));
        return;
    }
    if (!instruction_reads_top(prototype->instructions[position])) {
        thread->top = frame->base + prototype->frame_size;
    }
    if (UNLIKELY(frame->kind.flags & FRAME_HOOK_YIELDED)) {
        frame->kind.flags &= ~FRAME_HOOK_YIELDED;
    } else {
        report(thread, prototype, pc, flow_starts_line(prototype, previous, position));
    }
    if (UNLIKELY(prototype->plans[position].flags) && !redirect_is_pending(thread)) {
        thread->frame->pc = last;
        instrument_run(thread, thread->frame, pc);
        thread->frame->pc = pc;
    }
    events_settle(thread,
                  prototype->traps[position] & (TRAP_AMBIGUOUS | TRAP_ITERATION | TRAP_WATCH));
}

Operation *tracer_visit(lua_State *thread, Operation *pc) {
    do {
        Operation *target = UNLIKELY(redirect_is_pending(thread)) ? redirect_apply(thread) : NULL;
        pc = target ? target : pc;
        visit(thread, pc);
    } while (UNLIKELY(redirect_is_pending(thread)));
    return pc;
}

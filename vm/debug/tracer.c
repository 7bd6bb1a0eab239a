#include "debug/tracer.h"

#include "debug/events.h"
#include "execute/error.h"
#include "execute/general.h"
#include "object/convert.h"

bool tracer_skips(const Prototype *prototype, int position) {
    const Instruction *instruction = &prototype->instructions[position];
    switch (instruction_opcode(*instruction)) {
    case OP_JMP:
        return position > 0 && opcode_is_test(instruction_opcode(instruction[-1]));
    case OP_RETURN:
        return position > 0 && instruction_opcode(instruction[-1]) == OP_TAILCALL;
    case OP_MMBIN ... OP_MMBINK:
    case OP_TFORLOOP:
    case OP_VARARGPREP:
    case OP_EXTRAARG:
        return true;
    default:
        return false;
    }
}

/* `previous` is negative at the start of a function. */
static bool starts_line(const Prototype *prototype, int position, int previous) {
    return previous < 0 || position <= previous ||
           prototype_line(prototype, position) != prototype_line(prototype, previous);
}

static bool suits_operation(const Value *operand, Arithmetic operation) {
    int64_t integer;
    return value_is_number(operand) && (!arithmetic_is_bitwise(operation) ||
                                        number_to_integer(value_number(operand), &integer));
}

/* Whether the frame is at an arithmetic instruction that will need the MMBIN after it. */
static bool falls_back(const Frame *frame) {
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
    /* Lua counts an MMBIN that runs, and here it runs as part of its operator. */
    if ((mask & LUA_MASKCOUNT) && thread->status != LUA_YIELD && falls_back(thread->frame)) {
        count_instruction(thread);
    }
    if (UNLIKELY(thread->status == LUA_YIELD)) {
        thread->frame->kind.flags |= FRAME_HOOK_YIELDED;
        error_throw(thread, LUA_YIELD);
    }
}

/* Says whether the probe's event handler is to hear of it now. */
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

static void run_probe(lua_State *thread, unsigned traps, bool is_new_line) {
    unsigned line = is_new_line ? PROBE_LINE : 0;
    unsigned events = events_for_probe(thread) & (PROBE_INSTRUCTION | line);
    events |= take_interrupt(thread) ? PROBE_INTERRUPT | line : 0;
    events |= (traps & TRAP_LINE) && is_new_line ? PROBE_ARMED_LINE : 0;
    events |= traps & TRAP_POSITION ? PROBE_ARMED_POSITION : 0;
    if (events) {
        events_call_probe(thread, events);
    }
}

Operation *tracer_visit(lua_State *thread, Operation *pc) {
    Frame *frame = thread->frame;
    const Prototype *prototype = frame_prototype(frame);
    int position = (int)(pc - prototype->operations);
    int previous = frame->pc ? (int)(frame->pc - prototype->operations) : -1;
    bool enters_loop =
        previous >= 0 && instruction_opcode(prototype->instructions[previous]) == OP_TFORPREP;
    if (enters_loop || tracer_skips(prototype, position)) {
        atomic_store_explicit(&thread->global->attention, 1, memory_order_relaxed);
        return pc;
    }

    frame->pc = pc;
    if (!instruction_reads_top(prototype->instructions[position])) {
        thread->top = frame->base + prototype->frame_size;
    }
    bool is_new_line = starts_line(prototype, position, previous);
    int mask = events_for_hook(thread);
    if (UNLIKELY(frame->kind.flags & FRAME_HOOK_YIELDED)) {
        frame->kind.flags &= ~FRAME_HOOK_YIELDED;
    } else {
        run_probe(thread, prototype->traps[position], is_new_line);
        if (mask & (LUA_MASKCOUNT | LUA_MASKLINE)) {
            run_hooks(thread, mask, prototype_line(prototype, position), is_new_line);
        }
    }
    events_settle(thread, prototype->traps[position] & TRAP_AMBIGUOUS);
    return thread->frame->pc;
}

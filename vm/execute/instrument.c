#include "execute/instrument.h"

#include <string.h>

#include "execute/flow.h"
#include "execute/lower.h"

static void count_locals(Prototype *prototype) {
    for (int index = 0; index < prototype->local_count; index++) {
        const Local *local = &prototype->locals[index];
        for (int position = local->start; position < local->end; position++) {
            prototype->plans[position].local_count++;
        }
    }
}

static void plan_edge(void *context, int from, int to) {
    Prototype *prototype = context;
    RecordPlan *plan = &prototype->plans[to];
    plan->flags |= flow_starts_line(prototype, from, to) ? PLAN_LINE : PLAN_AMBIGUOUS;
    int before = from < 0 ? 0 : prototype->plans[from].local_count;
    if (before > plan->local_count) {
        plan->flags |= PLAN_SCOPE_END;
        plan->scope_end = (uint8_t)(before > plan->scope_end ? before : plan->scope_end);
    }
}

/* At an ambiguous position, the saved `pc` tells whether a line starts. So a jump back to such a
 * position must save it, as must the entry to a generic loop. */
static void plan_position_saving(void *context, int from, int to) {
    Prototype *prototype = context;
    if ((to <= from || flow_enters_iteration(prototype, from)) &&
        (prototype->plans[to].flags & PLAN_AMBIGUOUS)) {
        prototype->plans[from].flags |= PLAN_POSITION;
    }
}

static void plan_effects(RecordPlan *plan, Instruction instruction, bool is_vararg) {
    Opcode opcode = instruction_opcode(instruction);
    if (!(plan->flags & PLAN_LINE)) {
        plan->flags &= ~PLAN_AMBIGUOUS;
    }
    if (opcode >= OP_TAILCALL && opcode <= OP_RETURN1) {
        plan->flags |= PLAN_LEAVE | (is_vararg ? PLAN_UNUSUAL : 0);
    } else if (opcode_writes_a(opcode) && instruction_a(instruction) < plan->local_count &&
               (opcode < OP_FORLOOP || opcode > OP_TFORLOOP) && opcode != OP_VARARGPREP) {
        bool writes_several = opcode == OP_LOADNIL && instruction_b(instruction) > 0;
        plan->flags |= PLAN_WRITE | (writes_several ? PLAN_UNUSUAL : 0);
    }
}

static void plan_recording(Prototype *prototype) {
    count_locals(prototype);
    if (prototype->lines) {
        flow_each_edge(prototype, plan_edge, prototype);
    }
    for (int position = 0; position < prototype->instruction_count; position++) {
        plan_effects(&prototype->plans[position], prototype->instructions[position],
                     prototype->is_vararg);
    }
    flow_each_edge(prototype, plan_position_saving, prototype);
}

void instrument_prototype(const Global *global, Prototype *prototype) {
    if (!prototype->operations) {
        return;
    }
    memset(prototype->plans, 0, (size_t)prototype->instruction_count * sizeof(RecordPlan));
    if (global->journal.recording) {
        plan_recording(prototype);
    }
    for (int position = 0; global->probe.keeps_arguments && position < prototype->instruction_count;
         position++) {
        prototype->plans[position].flags |=
            arguments_change_at(prototype, position) ? PLAN_ARGUMENTS : 0;
    }
    lower_apply_traps(prototype);
}

void instrument_run(lua_State *thread, CallFrame *frame, Operation *pc) {
    const Prototype *prototype = frame_prototype(frame);
    RecordPlan plan = prototype->plans[pc - prototype->operations];
    if (UNLIKELY(plan.flags & PLAN_ARGUMENTS) && !(frame->kind.flags & FRAME_ARGUMENTS_KEPT)) {
        arguments_keep(thread, frame);
    }
    if (record_focus(thread)) {
        journal_reserve(thread->global, record_plan_size(plan));
        record_operation(thread, frame, pc, plan);
    }
}

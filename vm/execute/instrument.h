/* Plans the work that is done before an instruction while recording, or while arguments are kept.
 *
 * An instruction with a plan gets a handler that carries it out first. The others run at full
 * speed.
 */
#ifndef MOONSTEP_EXECUTE_INSTRUMENT_H
#define MOONSTEP_EXECUTE_INSTRUMENT_H

#include "history/arguments.h"
#include "history/record.h"

/* Plans anew for whether the state records or keeps arguments, and chooses the handlers again. */
void instrument_prototype(const Global *global, Prototype *prototype);

/* Carries out the plan of the operation at `pc`. */
void instrument_run(lua_State *thread, CallFrame *frame, Operation *pc);

/* The same for a plan whose flags are known. Gives false if it must be left to instrument_run. */
ALWAYS_INLINE bool instrument_try(lua_State *thread, CallFrame *frame, Operation *pc,
                                  uint8_t flags) {
    if (flags == PLAN_ARGUMENTS) {
        return (frame->kind.flags & FRAME_ARGUMENTS_KEPT) && !thread->global->journal.recording;
    }
    RecordPlan plan = {flags, 0, 0};
    if (flags & (PLAN_SCOPE_END | PLAN_LEAVE)) {
        const Prototype *prototype = frame_prototype(frame);
        plan = prototype->plans[pc - prototype->operations];
        plan.flags = flags;
    }
    if (!record_has_focus(thread) || !journal_has_room(thread->global, record_plan_size(plan))) {
        return false;
    }
    record_operation(thread, frame, pc, plan);
    return true;
}

#endif

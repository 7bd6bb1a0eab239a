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

ALWAYS_INLINE void instrument_run(lua_State *thread, CallFrame *frame, Operation *pc) {
    const Prototype *prototype = frame_prototype(frame);
    RecordPlan plan = prototype->plans[pc - prototype->operations];
    if (UNLIKELY(plan.flags & PLAN_ARGUMENTS) && !(frame->kind.flags & FRAME_ARGUMENTS_KEPT)) {
        arguments_keep(thread, frame);
    }
    if (record_focus(thread)) {
        record_operation(thread, frame, pc, plan);
    }
}

#endif

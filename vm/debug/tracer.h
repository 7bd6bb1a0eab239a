/* The tracer looks at each instruction before it runs, while anything wants events. */
#ifndef MOONSTEP_DEBUG_TRACER_H
#define MOONSTEP_DEBUG_TRACER_H

#include "debug/events.h"
#include "object/prototype.h"

/* Reports the events of the operation at `pc`. The frame has saved the one before it, or NULL.
 * Gives the operation to run. Tracing goes on while there is a hook, or `attention` is set. */
Operation *tracer_visit(lua_State *thread, Operation *pc);

/* For a long computation in C, under the probe's event handler: the debugger may raise an error. */
void tracer_take_nested_interrupt(lua_State *thread);

ALWAYS_INLINE bool tracer_wants_calls(const lua_State *thread) {
    return (events_for_hook(thread) & (LUA_MASKCALL | LUA_MASKRET)) || events_concern_probe(thread);
}

/* Does the visit here if only a hook is listening and it is not due, which is the usual case. */
ALWAYS_INLINE bool tracer_pass(lua_State *thread, CallFrame *frame, Operation *pc) {
    int mask = events_for_hook(thread);
    if (!mask || global_wants_attention(thread->global) || thread->followed_depth >= 0 ||
        pc->handler < FIRST_PLAIN_HANDLER) {
        return false;
    }
    if (mask & LUA_MASKLINE) {
        const Prototype *prototype = frame_prototype(frame);
        const Operation *first = prototype->operations;
        if (!frame->pc || pc <= frame->pc || !prototype->lines ||
            prototype_line(prototype, (int)(pc - first)) !=
                prototype_line(prototype, (int)(frame->pc - first))) {
            return false;
        }
    }
    if (mask & LUA_MASKCOUNT) {
        if (thread->hook_countdown <= 2 || handler_may_be_uncounted(pc->plain)) {
            return false;
        }
        thread->hook_countdown--;
    }
    frame->pc = pc;
    return true;
}

#endif

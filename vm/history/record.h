/* What running code writes in the journal about its stack.
 *
 * Temporaries are not recorded. A local is saved when it is assigned and when it goes out of scope,
 * and a frame when it ends, which is enough to show every local at every line event.
 */
#ifndef MOONSTEP_HISTORY_RECORD_H
#define MOONSTEP_HISTORY_RECORD_H

#include "execute/flow.h"
#include "history/journal.h"
#include "object/prototype.h"

enum {
    FRAME_PLACE_BITS = 24 /* For a depth, and for a slot's number. */
};

bool record_change_focus(lua_State *thread);

/* Makes this thread the one that entries are about, and says whether it is recorded at all. */
ALWAYS_INLINE bool record_focus(lua_State *thread) {
    const Journal *journal = &thread->global->journal;
    return journal->recording &&
           ((LIKELY(journal->focus == thread) && LIKELY(!journal->past_thread)) ||
            record_change_focus(thread));
}

/* The functions below need the thread in focus, and are called before the change. */

ALWAYS_INLINE void record_slot(lua_State *thread, const Value *slot) {
    assert(thread == thread->global->journal.focus && slot >= thread->stack);
    uint64_t number = (uint64_t)(slot - thread->stack);
    journal_append(thread->global, entry_head(ENTRY_SLOT, slot->tag, number), slot->as);
}

/* The frame's registers from `first` to before `end`. */
ALWAYS_INLINE void record_registers(lua_State *thread, const CallFrame *frame, int first, int end) {
    for (int index = first; index < end; index++) {
        record_slot(thread, frame->base + index);
    }
}

void record_varargs(lua_State *thread, const CallFrame *frame);

/* The frame ends, or is replaced by a tail call, with `local_count` locals. */
ALWAYS_INLINE void record_frame_end(lua_State *thread, const CallFrame *frame, int local_count) {
    record_registers(thread, frame, -1, local_count);
    uint64_t place = (uint64_t)(frame - thread->frames) << FRAME_PLACE_BITS |
                     (uint64_t)(frame->base - thread->stack);
    journal_append(thread->global, entry_head(ENTRY_FRAME, frame->kind.flags, place),
                   (Payload){.pointer = frame[-1].pc});
}

ALWAYS_INLINE void record_moment(lua_State *thread, const CallFrame *frame, Operation *pc,
                                 MomentKind kind) {
    kind = thread->global->probe.busy ? MOMENT_HIDDEN : kind;
    journal_append(thread->global,
                   entry_head(ENTRY_MOMENT, kind, (uint64_t)(frame - thread->frames)),
                   (Payload){.pointer = pc});
}

/* Adds a moment between a call and a write, so that a watch on `t.x = f()` stops outside `f`. */
ALWAYS_INLINE void record_writer(lua_State *thread, const CallFrame *frame) {
    const Journal *journal = &thread->global->journal;
    if (UNLIKELY((uint8_t)journal->cursor[-1].head == ENTRY_FRAME) && journal->focus == thread) {
        while (frame > thread->frames && !frame_is_lua(frame)) {
            frame--;
        }
        if (frame_is_lua(frame) && frame->pc) {
            record_moment(thread, frame, frame->pc, MOMENT_WRITE);
        }
    }
}

/* Does what the plan says for the operation. `frame->pc` is one that ran earlier on the same line,
 * or else the last one that had a plan. */
ALWAYS_INLINE void record_operation(lua_State *thread, CallFrame *frame, Operation *pc,
                                    RecordPlan plan) {
    const Prototype *prototype = frame_prototype(frame);
    if (plan.flags & PLAN_SCOPE_END) {
        record_registers(thread, frame, plan.local_count, plan.scope_end);
    }
    if (plan.flags & PLAN_LINE) {
        const Operation *first = prototype->operations;
        if (LIKELY(!(plan.flags & PLAN_AMBIGUOUS)) || !frame->pc ||
            flow_starts_line(prototype, (int)(frame->pc - first), (int)(pc - first))) {
            record_moment(thread, frame, pc, MOMENT_LINE);
        }
    }
    frame->pc = pc;
    if (plan.flags & PLAN_WRITE) {
        int first = pc->a;
        if (!(plan.flags & PLAN_LINE) || (plan.flags & PLAN_AMBIGUOUS)) {
            record_writer(thread, frame);
        }
        record_slot(thread, frame->base + first);
        if (UNLIKELY(pc->plain == HANDLER_load_nils)) {
            record_registers(thread, frame, first + 1, first + 1 + pc->b);
        }
    }
    if (plan.flags & PLAN_LEAVE) {
        if (UNLIKELY(prototype->is_vararg)) {
            record_varargs(thread, frame);
        }
        record_frame_end(thread, frame, plan.local_count);
    }
}

/* For a frame that ends anywhere but at an instruction with PLAN_LEAVE. */
void record_any_frame_end(lua_State *thread, const CallFrame *frame);

void record_upvalue_close(lua_State *thread, const Upvalue *upvalue);

/* The coroutine is about to be resumed, suspended or closed. */
void record_switch(lua_State *thread);

/* The frame is about to call Lua. If it is a C frame, the past may now show it, so it must end by
 * the general path. */
ALWAYS_INLINE void record_expect_end(CallFrame *frame) {
    if (!frame_is_lua(frame) && frame->kind.exit < EXIT_GENERAL) {
        frame->kind.exit = EXIT_GENERAL;
    }
}

#endif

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
    FRAME_PLACE_BITS = 24, /* For a depth, and for a slot's number. */
    /* Besides its locals, an operation records at most a moment, a write, a function and a frame.
     */
    MOST_OPERATION_ENTRIES = 4,
};

bool record_change_focus(lua_State *thread);

/* No thread is in focus unless the state records. */
ALWAYS_INLINE bool record_has_focus(const lua_State *thread) {
    const Journal *journal = &thread->global->journal;
    return LIKELY(journal->focus == thread) && LIKELY(!journal->past_thread);
}

/* Makes this thread the one that entries are about, and says whether it is recorded at all. */
ALWAYS_INLINE bool record_focus(lua_State *thread) {
    const Journal *journal = &thread->global->journal;
    return journal->recording && (record_has_focus(thread) || record_change_focus(thread));
}

/* The functions below need the thread in focus, and are called before the change. */

/* These three write at a place that has been reserved, and give the place after. */

ALWAYS_INLINE Entry *write_slots(Entry *entry, const lua_State *thread, const Value *first,
                                 int count) {
    assert(thread == thread->global->journal.focus && first >= thread->stack);
    uint64_t head = entry_head(ENTRY_SLOT, 0, (uint64_t)(first - thread->stack));
    for (const Value *slot = first; slot < first + count; slot++, head += entry_head(0, 0, 1)) {
        *entry++ = (Entry){head | entry_head(0, slot->tag, 0), slot->as};
    }
    return entry;
}

/* The frame ends, or is replaced by a tail call. Its slots have been saved. */
ALWAYS_INLINE Entry *write_frame_end(Entry *entry, const lua_State *thread,
                                     const CallFrame *frame) {
    uint64_t place = (uint64_t)(frame - thread->frames) << FRAME_PLACE_BITS |
                     (uint64_t)(frame->base - thread->stack);
    *entry = (Entry){entry_head(ENTRY_FRAME, frame->kind.flags, place), {.pointer = frame[-1].pc}};
    return entry + 1;
}

ALWAYS_INLINE Entry *write_moment(Entry *entry, const lua_State *thread, const CallFrame *frame,
                                  Operation *pc, MomentKind kind) {
    kind = thread->global->probe.busy ? MOMENT_HIDDEN : kind;
    *entry = (Entry){entry_head(ENTRY_MOMENT, kind, (uint64_t)(frame - thread->frames)),
                     {.pointer = pc}};
    return entry + 1;
}

ALWAYS_INLINE void record_slot(lua_State *thread, const Value *slot) {
    Global *global = thread->global;
    global->journal.cursor = write_slots(journal_reserve(global, 1), thread, slot, 1);
}

/* The frame's registers from `first` to before `end`. */
void record_registers(lua_State *thread, const CallFrame *frame, int first, int end);

ALWAYS_INLINE bool follows_call(const Entry *next) {
    return UNLIKELY((uint8_t)next[-1].head == ENTRY_FRAME);
}

/* Adds a moment between a call and a write, so that a watch on `t.x = f()` stops outside `f`. */
ALWAYS_INLINE void record_writer(lua_State *thread, const CallFrame *frame) {
    Journal *journal = &thread->global->journal;
    if (follows_call(journal->cursor) && journal->focus == thread) {
        while (frame > thread->frames && !frame_is_lua(frame)) {
            frame--;
        }
        if (frame_is_lua(frame) && frame->pc) {
            journal->cursor = write_moment(journal_reserve(thread->global, 1), thread, frame,
                                           frame->pc, MOMENT_WRITE);
        }
    }
}

/* What few operations have to record, after the rest of their plan. */
void record_unusual_effects(lua_State *thread, const CallFrame *frame, RecordPlan plan);

ALWAYS_INLINE int record_plan_size(RecordPlan plan) {
    return MOST_OPERATION_ENTRIES +
           (plan.flags & PLAN_SCOPE_END ? plan.scope_end : plan.local_count);
}

/* Does what the plan says, in room that has been reserved. `frame->pc` is one that ran earlier on
 * the same line, or else the last one that had a plan. */
ALWAYS_INLINE void record_operation(lua_State *thread, CallFrame *frame, Operation *pc,
                                    RecordPlan plan) {
    Global *global = thread->global;
    bool starts_line = plan.flags & PLAN_LINE;
    if ((plan.flags & PLAN_AMBIGUOUS) && frame->pc) {
        const Prototype *prototype = frame_prototype(frame);
        const Operation *first = prototype->operations;
        starts_line = flow_starts_line(prototype, (int)(frame->pc - first), (int)(pc - first));
    }
    frame->pc = pc;
    Entry *entry = global->journal.cursor;
    const Value *base = frame->base;
    if (plan.flags & PLAN_SCOPE_END) {
        entry =
            write_slots(entry, thread, base + plan.local_count, plan.scope_end - plan.local_count);
    }
    if (starts_line) {
        entry = write_moment(entry, thread, frame, pc, MOMENT_LINE);
    } else if ((plan.flags & PLAN_WRITE) && follows_call(entry)) {
        entry = write_moment(entry, thread, frame, pc, MOMENT_WRITE);
    }
    if (plan.flags & PLAN_WRITE) {
        entry = write_slots(entry, thread, base + pc->a, 1);
    }
    if ((plan.flags & (PLAN_LEAVE | PLAN_UNUSUAL)) == PLAN_LEAVE) {
        entry = write_frame_end(write_slots(entry, thread, base - 1, plan.local_count + 1), thread,
                                frame);
    }
    global->journal.cursor = entry;
    if (UNLIKELY(plan.flags & PLAN_UNUSUAL)) {
        record_unusual_effects(thread, frame, plan);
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

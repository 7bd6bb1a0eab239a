#include "history/record.h"

#include "api/index.h"
#include "execute/instrument.h"
#include "history/adopt.h"
#include "history/watch.h"
#include "memory/heap.h"
#include "memory/sweep.h"
#include "moonstep_rewind.h"

bool record_change_focus(lua_State *thread) {
    Global *global = thread->global;
    if (thread->rewind.in_debugger_call || !journal_admits(thread, &thread->header)) {
        return false;
    }
    journal_append(global, entry_head(ENTRY_FOCUS, 0, (uintptr_t)global->journal.focus),
                   (Payload){0});
    global->journal.focus = thread;
    return true;
}

void record_registers(lua_State *thread, const CallFrame *frame, int first, int end) {
    for (int index = first; index < end; index++) {
        record_slot(thread, frame->base + index);
    }
}

static void record_frame_end(lua_State *thread, const CallFrame *frame, int local_count) {
    Global *global = thread->global;
    if (frame_is_lua(frame) && frame_prototype(frame)->is_vararg) {
        record_registers(thread, frame, -1 - frame->vararg_count, -1);
        journal_append(global, entry_head(ENTRY_VARARGS, 0, 0),
                       (Payload){.integer = frame->vararg_count});
    }
    Entry *entry = journal_reserve(global, local_count + 2);
    entry = write_slots(entry, thread, frame->base - 1, local_count + 1);
    global->journal.cursor = write_frame_end(entry, thread, frame);
}

void record_unusual_effects(lua_State *thread, const CallFrame *frame, RecordPlan plan) {
    if (plan.flags & PLAN_LEAVE) {
        record_frame_end(thread, frame, plan.local_count);
    } else {
        assert(frame->pc->plain == HANDLER_load_nils);
        record_registers(thread, frame, frame->pc->a + 1, frame->pc->a + 1 + frame->pc->b);
    }
}

void record_any_frame_end(lua_State *thread, const CallFrame *frame) {
    record_frame_end(thread, frame, frame_is_lua(frame) ? frame_prototype(frame)->frame_size : 0);
}

void record_upvalue_close(lua_State *thread, const Upvalue *upvalue) {
    journal_append(thread->global, entry_head(ENTRY_CLOSE, 0, (uintptr_t)upvalue),
                   (Payload){.integer = upvalue->location - thread->stack});
}

void record_switch(lua_State *thread) {
    Global *global = thread->global;
    bool starts = thread->frame == thread->frames && thread->top > thread->frame->base &&
                  thread != global->running;
    journal_append(global, entry_head(ENTRY_DEPTH, starts, (uint64_t)thread_depth(thread)),
                   (Payload){0});
    journal_save_bytes(global, &thread->status, sizeof thread->status);
    journal_save_bytes(global, &thread->resumer, sizeof(lua_State *));
    journal_save_bytes(global, &global->running, sizeof(lua_State *));
    record_expect_end(global->running->frame);
}

static void adapt_object(void *context, Object *object, size_t size) {
    (void)size;
    Global *global = context;
    object->era = 0;
    if (object->tag == TAG_PROTOTYPE) {
        instrument_prototype(global, (Prototype *)object);
    } else if (object->tag == TAG_THREAD && ((lua_State *)object)->stack) {
        const lua_State *thread = (lua_State *)object;
        for (CallFrame *frame = thread->frames; frame <= thread->frame; frame++) {
            record_expect_end(frame);
            if (frame->kind.exit == EXIT_TO_REGISTER) {
                frame->kind.exit = EXIT_GENERAL; /* Only that path records the write. */
            }
        }
    } else {
        watch_update_mark(global, object);
        /* Until now, stores were not looked at. */
        if (journal_covers(global, object) && !(object->marks & MARK_GHOST)) {
            adopt_referents(object);
        }
    }
}

void probe_record(lua_State *thread, size_t limit) {
    Global *global = thread->global;
    limit = limit > 0 && limit < PROBE_SMALLEST_HISTORY ? PROBE_SMALLEST_HISTORY : limit;
    if (limit == global->journal.requested_limit) {
        return;
    }
    probe_return_to_present(thread);
    if (global->collector.phase == PHASE_SWEEPING) {
        sweep_some(global, SIZE_MAX);
    }
    if (global->journal.recording) {
        journal_close(global);
    }
    bool recording = limit > 0 && journal_open(global, limit);
    global->new_marks = (global->new_marks & ~MARK_OBSERVED) | (recording ? MARK_OBSERVED : 0);
    heap_each_object(&global->heap, adapt_object, global);
}

size_t probe_history_limit(lua_State *thread) {
    return thread->global->journal.requested_limit;
}

void probe_exempt(lua_State *thread, int index) {
    const Value *value = index_value(thread, index);
    if (value_is_collectable(value)) {
        value->as.object->marks |= MARK_EXEMPT;
    }
}

void probe_mark_new_objects(lua_State *thread, bool marks) {
    Global *global = thread->global;
    global->new_marks = (global->new_marks & ~MARK_EXEMPT) | (marks ? MARK_EXEMPT : 0);
}

bool probe_is_marked_new(const void *object) {
    const uint8_t both = MARK_PRIVATE | MARK_EXEMPT;
    return (((const Object *)object)->marks & both) == both;
}

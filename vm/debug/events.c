#include "debug/events.h"

#include <errno.h>

#include "execute/protect.h"
#include "execute/stack.h"
#include "memory/collector.h"
#include "moonstep_rewind.h"
#include "object/prototype.h"

/* What a hook may disturb, and what is therefore restored after it. */
typedef struct HookedFrame {
    int top;
    uint8_t flags;
    bool hooks_allowed;
    int slot_count;
} HookedFrame;

/* A hook works above all the frame's registers, even when the values in use end lower. */
static HookedFrame save_frame(lua_State *thread) {
    CallFrame *frame = thread->frame;
    HookedFrame saved = {stack_slot_number(thread, thread->top), frame->kind.flags,
                         thread->hooks_allowed, frame->slot_count};
    if (frame_is_lua(frame) && thread->top < frame_end(frame)) {
        thread->top = frame_end(frame);
    }
    return saved;
}

static void enter_hook(lua_State *thread) {
    thread->frame->kind.flags |= FRAME_IN_HOOK;
    thread->hooks_allowed = false;
}

static void restore_frame(lua_State *thread, const HookedFrame *saved) {
    thread->top = thread->stack + saved->top;
    thread->frame->kind.flags = saved->flags;
    thread->frame->slot_count = saved->slot_count;
    thread->hooks_allowed = saved->hooks_allowed;
}

void events_call_hook(lua_State *thread, int event, int line) {
    lua_Hook hook = thread->hook;
    if (!hook) {
        return;
    }
    lua_Debug record;
    record.event = event;
    record.currentline = line;
    record.private_frame = (size_t)thread_depth(thread);
    HookedFrame saved = save_frame(thread);
    stack_reserve(thread, LUA_MINSTACK);
    enter_hook(thread);
    hook(thread, &record);
    restore_frame(thread, &saved);
}

static void deliver(lua_State *thread, unsigned events) {
    const Probe *probe = &thread->global->probe.handlers;
    int handler_slot = thread->handler_slot;
    thread->handler_slot = 0;
    thread->yield_blocks++;
    probe->event(probe->context, thread, events);
    thread->yield_blocks--;
    thread->handler_slot = handler_slot;
}

static void deliver_outermost(lua_State *thread, unsigned events) {
    Global *global = thread->global;
    ProbeState *probe = &global->probe;
    assert(!probe->busy && !global->journal.past_thread);
    probe->busy = true;
    probe->event_thread = thread;
    probe->events = events;
    probe->event_number += probe->event_number == UINT32_MAX ? 2 : 1;
    if (events != PROBE_INJECTED) {
        probe->can_redirect = !(events & PROBE_ERROR) || protect_can_recover(thread);
    }
    global->new_marks |= MARK_PRIVATE;
    collector_begin_charge(global);
    deliver(thread, events);
    if (UNLIKELY(global->journal.past_thread || global->watches)) {
        probe_return_to_present(thread);
        watch_settle(global);
    }
    collector_end_charge(global);
    global->new_marks &= ~MARK_PRIVATE;
    probe->event_thread = NULL;
    probe->busy = false;
    if (probe->interrupted_busy) {
        probe->interrupted_busy = false;
        probe->interrupted = true;
    }
}

/* The program must not notice: so no error is raised for want of stack, its message handler is set
 * aside, and errno is kept. */
void events_call_probe(lua_State *thread, unsigned events) {
    const ProbeState *probe = &thread->global->probe;
    if ((probe->busy && events != PROBE_LOAD) || !probe->handlers.event) {
        return;
    }
    int saved_errno = errno;
    HookedFrame saved = save_frame(thread);
    if (stack_has_room(thread, LUA_MINSTACK) || stack_try_grow(thread, LUA_MINSTACK)) {
        enter_hook(thread);
        (probe->busy ? deliver : deliver_outermost)(thread, events);
    }
    restore_frame(thread, &saved);
    /* Code that it ran may have turned the tracer off. After a trap alone, events_settle comes next
     * and sees to that, and would need a locked store to undo this one. */
    if (events != PROBE_ARMED_LINE || thread->hook_mask || probe->interrupted) {
        atomic_store_explicit(&thread->global->attention, 1, memory_order_relaxed);
    }
    errno = saved_errno;
}

static void report_transfer(lua_State *thread, int hook_event, unsigned probe_event, int first,
                            int count) {
    int outer_depth = thread->transfer_depth;
    unsigned short outer_first = thread->transfer_first;
    unsigned short outer_count = thread->transfer_count;
    thread->transfer_depth = thread_depth(thread);
    thread->transfer_first = (unsigned short)first;
    thread->transfer_count = (unsigned short)count;
    if (events_for_hook(thread) & (hook_event == LUA_HOOKRET ? LUA_MASKRET : LUA_MASKCALL)) {
        events_call_hook(thread, hook_event, -1);
    }
    const CallFrame *frame = thread->frame;
    bool is_armed =
        probe_event != PROBE_RETURN && frame_is_lua(frame) && frame_prototype(frame)->entry_armed;
    if (is_armed || (events_for_probe(thread) & probe_event)) {
        events_call_probe(thread, probe_event);
    }
    thread->transfer_depth = outer_depth;
    thread->transfer_first = outer_first;
    thread->transfer_count = outer_count;
}

void events_report_call(lua_State *thread, int count) {
    bool is_tail = thread->frame->kind.flags & FRAME_TAIL_CALLED;
    report_transfer(thread, is_tail ? LUA_HOOKTAILCALL : LUA_HOOKCALL,
                    is_tail ? PROBE_TAIL_CALL : PROBE_CALL, 1, count);
    if (!frame_is_lua(thread->frame)) {
        events_settle(thread, false);
    }
}

void events_report_return(lua_State *thread, int count) {
    if (!frame_is_lua(thread->frame)) {
        events_poll_watches(thread, NULL);
    }
    int first = (int)(thread->top - thread->frame->base) - count + 1;
    report_transfer(thread, LUA_HOOKRET, PROBE_RETURN, first, count);
}

/* The mark is handed down as frames return, so following a deep stack need not visit them all. */
void events_resume_tracing(lua_State *thread, CallFrame *frame) {
    if (frame - thread->frames <= thread->followed_depth + 1) {
        frame->kind.exit = EXIT_TRACED;
    }
    if (!global_wants_attention(thread->global)) {
        global_call_attention(thread->global);
    }
}

void events_settle(lua_State *thread, bool insist) {
    Global *global = thread->global;
    if (insist || (events_for_probe(thread) & TRACED_EVENTS)) {
        atomic_store_explicit(&global->attention, 1, memory_order_relaxed);
        return;
    }
    if (!global_wants_attention(global)) {
        return;
    }
    /* Another OS thread may have asked just before this store. A hook is looked for after it. */
    atomic_store(&global->attention, 0);
    if (global->probe.interrupted) {
        global_call_attention(global);
    }
}

int probe_call_uncollected(lua_State *thread, int argument_count) {
    ptrdiff_t debt = collector_suspend(thread->global);
    int status = lua_pcall(thread, argument_count, LUA_MULTRET, 0);
    collector_excuse(thread->global, debt);
    return status;
}

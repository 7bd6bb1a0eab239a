/* Delivers events to the two hook slots: the program's own hook, and the debugger's probe.
 *
 * The interpreter's handlers report nothing. While events are wanted it runs under the tracer, and
 * calls and returns take the general path, which comes here. Any delivery may move the stack.
 */
#ifndef MOONSTEP_DEBUG_EVENTS_H
#define MOONSTEP_DEBUG_EVENTS_H

#include "history/watch.h"
#include "object/state.h"

/* The events that need the tracer. */
enum {
    TRACED_EVENTS = PROBE_CALL | PROBE_TAIL_CALL | PROBE_RETURN | PROBE_LINE | PROBE_INSTRUCTION,
};

/* What each slot wants of the current frame. */
ALWAYS_INLINE int events_for_hook(const lua_State *thread) {
    return UNLIKELY(thread->hook_mask) && thread->hooks_allowed ? thread->hook_mask : 0;
}

ALWAYS_INLINE unsigned events_for_probe(const lua_State *thread) {
    const ProbeState *probe = &thread->global->probe;
    unsigned followed = thread_depth(thread) <= thread->followed_depth ? probe->followed_events : 0;
    return probe->busy ? 0 : probe->selected | followed;
}

/* These are true whenever the current frame has events to report, and sometimes when not. */
ALWAYS_INLINE bool events_concern_probe(const lua_State *thread) {
    return UNLIKELY(global_wants_attention(thread->global)) ||
           (UNLIKELY(thread->followed_depth >= 0) &&
            thread_depth(thread) <= thread->followed_depth);
}

ALWAYS_INLINE bool events_are_wanted(const lua_State *thread) {
    return events_for_hook(thread) || events_concern_probe(thread);
}

void events_call_hook(lua_State *thread, int event, int line);
void events_call_probe(lua_State *thread, unsigned events);

/* For the events that do not need the tracer. */
ALWAYS_INLINE void events_notify_probe(lua_State *thread, unsigned event) {
    const ProbeState *probe = &thread->global->probe;
    if (UNLIKELY((probe->selected | (thread == probe->followed ? probe->followed_events : 0)) &
                 event)) {
        events_call_probe(thread, event);
    }
}

/* `pc` is the current frame's next operation, if it has one. */
ALWAYS_INLINE void events_poll_watches(lua_State *thread, const Operation *pc) {
    if (UNLIKELY(thread->global->watches) && !thread->global->probe.busy &&
        watch_poll(thread, pc)) {
        events_call_probe(thread, PROBE_WATCH);
    }
}

/* The current frame has just been entered with `count` parameters, or is about to return the
 * `count` values under the top. */
void events_report_call(lua_State *thread, int count);
void events_report_return(lua_State *thread, int count);

/* Control is coming back to `frame`, which was being traced when it made a call. */
void events_resume_tracing(lua_State *thread, CallFrame *frame);

/* Clears `attention`, unless the probe wants events of the current frame or `insist` is set. */
void events_settle(lua_State *thread, bool insist);

#endif

/* The probe's view of a state: which events it gets, and its threads and frames. */
#include "debug/events.h"
#include "debug/frame_info.h"
#include "debug/frozen.h"
#include "library/builtins.h"
#include "memory/heap.h"
#include "memory/sweep.h"
#include "moonstep_rewind.h"

static void forget_code(void *context, Object *object, size_t size) {
    (void)size;
    (void)context;
    if (object->tag == TAG_PROTOTYPE) {
        probe_set_label((Prototype *)object, NULL);
        probe_disarm((Prototype *)object);
    }
}

void probe_install(lua_State *thread, const Probe *probe) {
    Global *global = thread->global;
    global->probe.handlers = probe ? *probe : (Probe){0};
    if (!probe) {
        probe_select(thread, 0);
        probe_record(thread, 0);
        probe_keep_arguments(thread, false);
        watch_free_all(global);
        probe_follow(thread, 0, 0);
        heap_each_object(&global->heap, forget_code, NULL);
    }
}

void probe_interrupt(lua_State *main_thread) {
    main_thread->global->probe.interrupted = true;
    global_call_attention(main_thread->global);
}

void probe_inject(lua_State *thread, bool returns_next) {
    thread->global->probe.can_redirect = returns_next;
    events_call_probe(thread, PROBE_INJECTED);
}

void probe_select(lua_State *thread, unsigned events) {
    thread->global->probe.selected = events;
    global_call_attention(thread->global);
}

void probe_follow(lua_State *thread, unsigned events, int depth) {
    ProbeState *probe = &thread->global->probe;
    if (probe->followed) {
        probe->followed->followed_depth = -1;
    }
    probe->followed = events ? thread : NULL;
    probe->followed_events = events;
    if (events && depth >= 0) {
        thread->followed_depth = depth < LUAI_MAXSTACK ? depth : LUAI_MAXSTACK;
        events_resume_tracing(thread, depth < thread_depth(thread) ? &thread->frames[depth + 1]
                                                                   : thread->frame);
    }
}

int probe_depth(lua_State *thread) {
    return thread_depth(thread);
}

lua_State *probe_resumer(lua_State *thread) {
    return thread->resumer;
}

ProbeCatcher probe_catcher(lua_State *thread, int level) {
    const CallFrame *frame = frame_at_level(thread, level);
    if (frame && (frame->kind.flags & FRAME_FINALIZING)) {
        return PROBE_FINALIZING;
    }
    if (!frame || frame_is_lua(frame)) {
        /* A hook can call lua_pcall from a Lua frame. */
        return frame && (frame->kind.flags & FRAME_GUARDED) ? PROBE_C_PCALL : PROBE_NOT_CATCHING;
    }
    lua_CFunction function = value_c_function(frame->base - 1);
    if (frame->kind.flags & (FRAME_PROTECTS | FRAME_GUARDED)) {
        return function == builtin_pcall || function == builtin_xpcall ? PROBE_LUA_PCALL
                                                                       : PROBE_C_PCALL;
    }
    return function == builtin_coroutine_resume    ? PROBE_LUA_RESUME
           : function == builtin_coroutine_wrapped ? PROBE_LUA_WRAP
                                                   : PROBE_NOT_CATCHING;
}

bool probe_is_protected(lua_State *thread) {
    const Global *global = thread->global;
    return global->innermost_catch || (global->panic && global->panic != probe_default_panic);
}

const char *probe_loaded_text(lua_State *thread, size_t *length) {
    *length = thread->global->probe.loaded_length;
    return thread->global->probe.loaded_text;
}

void probe_report_output(lua_State *thread, FILE *stream, const char *bytes, size_t length) {
    const Probe *probe = &thread->global->probe.handlers;
    if (UNLIKELY(probe->output)) {
        probe->output(probe->context, thread, stream, bytes, length);
    }
}

typedef struct ObjectFilter {
    const Global *global;
    void (*visit_thread)(void *, lua_State *);
    void (*visit_code)(void *, ProbeCode *);
    void *context;
} ObjectFilter;

/* Running out of memory can leave a thread with no stack, or a prototype with no instructions. */
static void visit_if_whole(void *context, Object *object, size_t size) {
    (void)size;
    const ObjectFilter *filter = context;
    const Global *global = filter->global;
    bool is_ghost = object->marks & MARK_GHOST;
    if ((object_is_dead(global, object) &&
         (!is_ghost || global->collector.phase == PHASE_SWEEPING)) ||
        (is_ghost && !global->journal.past_thread)) {
        return;
    }
    if (filter->visit_thread && object->tag == TAG_THREAD && ((lua_State *)object)->stack) {
        filter->visit_thread(filter->context, (lua_State *)object);
    }
    if (filter->visit_code && object->tag == TAG_PROTOTYPE &&
        ((Prototype *)object)->instruction_count > 0) {
        filter->visit_code(filter->context, (Prototype *)object);
    }
}

void probe_each_thread(lua_State *thread, void (*visit)(void *, lua_State *), void *context) {
    heap_each_object(&thread->global->heap, visit_if_whole,
                     &(ObjectFilter){thread->global, .visit_thread = visit, .context = context});
}

void probe_each_code(lua_State *thread, void (*visit)(void *, ProbeCode *), void *context) {
    heap_each_object(&thread->global->heap, visit_if_whole,
                     &(ObjectFilter){thread->global, .visit_code = visit, .context = context});
}

ProbeCode *probe_frame_code(lua_State *thread, int level, int *position, int *line) {
    const CallFrame *frame = frame_at_level(thread, level);
    if (frame && frame_is_frozen(thread, frame)) {
        *position = frozen_code(frame) ? 0 : -1;
        *line = (int)frozen_item(frame, FROZEN_LINE)->as.integer;
        return frozen_code(frame);
    }
    if (!frame || !frame_is_lua(frame)) {
        return NULL;
    }
    *position = frame_position(frame);
    *line = prototype_line(frame_prototype(frame), *position);
    return frame_prototype(frame);
}

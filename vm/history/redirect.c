#include "history/redirect.h"

#include "debug/frame_info.h"
#include "execute/call.h"
#include "execute/closing.h"
#include "execute/protect.h"
#include "execute/stack.h"
#include "history/arguments.h"
#include "history/record.h"

#include "moonstep_rewind.h"
#include "object/string.h"

enum {
    RESTART = -1
};

/* The frames above the target must be the interpreter's to drop. Only a C function that is raising
 * an error, or has returned, has nothing left to do. */
static ProbeRefusal check_frame(const lua_State *thread, const CallFrame *target) {
    const ProbeState *probe = &thread->global->probe;
    if (thread->global->journal.past_thread) {
        return PROBE_REFUSED_PAST;
    }
    if (!target || !frame_is_lua(target)) {
        return PROBE_REFUSED_NOT_LUA;
    }
    bool is_leaving = probe->events & (PROBE_ERROR | PROBE_RETURN | PROBE_WATCH | PROBE_INJECTED);
    if (thread != probe->event_thread || !probe->can_redirect ||
        ((probe->events & PROBE_RETURN) && target == thread->frame)) {
        return PROBE_REFUSED_C_FRAME;
    }
    for (const CallFrame *frame = thread->frame; frame > target; frame--) {
        if ((frame->kind.flags & FRAME_ENTRY) ||
            (!frame_is_lua(frame) && !(is_leaving && frame == thread->frame))) {
            return PROBE_REFUSED_C_FRAME;
        }
    }
    return PROBE_ACCEPTED;
}

static ProbeRefusal request(lua_State *thread, ProbeRefusal refusal, int level, int position) {
    ProbeState *probe = &thread->global->probe;
    if (refusal == PROBE_ACCEPTED) {
        probe->redirected = thread;
        probe->redirect_depth = thread_depth(thread) - level;
        probe->redirect_position = position;
    }
    return refusal;
}

ProbeRefusal probe_restart_frame(lua_State *thread, int level) {
    return request(thread, check_frame(thread, frame_at_level(thread, level)), level, RESTART);
}

static ProbeRefusal check_jump(lua_State *thread, int level, int position, const char **local) {
    const CallFrame *frame = frame_at_level(thread, level);
    ProbeRefusal refusal = check_frame(thread, frame);
    if (refusal != PROBE_ACCEPTED) {
        return refusal;
    }
    const Prototype *prototype = frame_prototype(frame);
    if (position < 0 || position >= prototype->instruction_count ||
        !probe_instruction(prototype, position).starts_statement) {
        return PROBE_REFUSED_NO_STATEMENT;
    }
    const Local *needed;
    for (int index = 0; (needed = prototype_local(prototype, index, position)); index++) {
        if (needed != prototype_local(prototype, index, frame_position(frame))) {
            *local = needed->name ? needed->name->bytes : "?";
            return PROBE_REFUSED_ENTERS_SCOPE;
        }
    }
    return PROBE_ACCEPTED;
}

ProbeRefusal probe_jump(lua_State *thread, int level, int position, const char **local) {
    return request(thread, check_jump(thread, level, position, local), level, position);
}

/* Puts the function and its arguments back where its caller had them, and calls it again. */
static Operation *call_again(lua_State *thread) {
    CallFrame *frame = thread->frame;
    const Prototype *prototype = frame_prototype(frame);
    Value *origin = frame_origin(frame, prototype);
    int count = prototype->parameter_count;
    FrameKind kind = frame->kind;
    kind.flags &= FRAME_ENTRY | FRAME_TAIL_CALLED;
    protect_drop_frames(thread, thread_depth(thread) - 1);
    results_move(origin + 1, arguments_at_call(thread, frame), count, count);
    thread->top = origin + 1 + count + (prototype->is_vararg ? frame->vararg_count : 0);
    return call_begin(thread, origin, kind);
}

static int count_locals(const Prototype *prototype, int position) {
    int count = 0;
    while (prototype_local(prototype, count, position)) {
        count++;
    }
    return count;
}

Operation *redirect_apply(lua_State *thread) {
    ProbeState *probe = &thread->global->probe;
    int position = probe->redirect_position;
    probe->redirected = NULL;
    if (probe->redirect_depth > thread_depth(thread)) {
        return NULL;
    }
    protect_drop_frames(thread, probe->redirect_depth);
    CallFrame *frame = thread->frame;
    frame->kind.flags &= ~FRAME_IN_HOOK;
    const Prototype *prototype = frame_prototype(frame);
    int kept = position == RESTART ? 0 : count_locals(prototype, position);
    thread->top = thread->top > frame_end(frame) ? thread->top : frame_end(frame);
    closing_run(thread, stack_slot_number(thread, frame->base + kept), LUA_OK, call_without_yield);
    thread->top = frame_end(thread->frame);
    stack_end_overflow(thread);
    probe->has_redirected = true;
    global_call_attention(thread->global);
    if (position == RESTART) {
        return call_again(thread);
    }
    if (record_focus(thread)) {
        record_registers(thread, thread->frame, kept, prototype->frame_size);
    }
    thread->frame->pc = NULL;
    return prototype->operations + position;
}

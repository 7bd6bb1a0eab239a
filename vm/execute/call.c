#include "execute/call.h"

#include "debug/events.h"
#include "debug/message.h"
#include "execute/closing.h"
#include "execute/error.h"
#include "execute/interpreter.h"
#include "execute/lower.h"
#include "execute/stack.h"
#include "history/forward.h"
#include "history/record.h"
#include "object/metatable.h"

/* Makes room for a frame and `count` more slots, and gives where the function is now. */
ALWAYS_INLINE Value *make_room(lua_State *thread, Value *function, int count) {
    if (UNLIKELY(!stack_has_room(thread, count))) {
        int slot = stack_slot_number(thread, function);
        stack_grow(thread, count);
        function = thread->stack + slot;
    }
    if (UNLIKELY(thread->frame == thread->last_frame)) {
        stack_grow_frames(thread);
    }
    return function;
}

/* Puts `__call` metamethods in front of a value until there is a function. */
static NEVER_INLINE Value *make_callable(lua_State *thread, Value *function) {
    while (!value_is_function(function)) {
        function = make_room(thread, function, 1);
        const Value *method = value_metamethod(thread->global, function, METAMETHOD_CALL);
        if (!method) {
            message_cannot_call(thread, function);
        }
        for (Value *slot = thread->top++; slot > function; slot--) {
            value_copy(slot, slot - 1);
        }
        value_copy(function, method);
    }
    return function;
}

/* For code that has not been lowered, or has been reloaded. */
static NEVER_INLINE Prototype *prepare_code(lua_State *thread, Value *function) {
    if (function->as.lua_closure->prototype->successor) {
        forward_closure(thread, function);
    }
    Prototype *prototype = function->as.lua_closure->prototype;
    if (prototype->is_frozen) {
        message_raise(thread, "a snapshot holds no code, so the program's functions cannot run");
    }
    if (!prototype->operations) {
        lower_prototype(thread, prototype);
    }
    return prototype;
}

ALWAYS_INLINE Value *prepare_lua_function(lua_State *thread, Value *function) {
    Prototype *prototype = function->as.lua_closure->prototype;
    if (UNLIKELY(prototype->stack_bytes == UINT32_MAX)) {
        prototype = prepare_code(thread, function);
    }
    return make_room(thread, function, call_room(prototype));
}

ALWAYS_INLINE Operation *start_lua_frame(lua_State *thread, Value *function, bool traced) {
    const Prototype *prototype = function->as.lua_closure->prototype;
    CallFrame *frame = thread->frame;
    int count = (int)(thread->top - function) - 1;
    assert(count >= 0 && prototype->operations && frame <= thread->last_frame);
    frame->base = arguments_arrange(frame, function + 1, count, prototype);
    frame->pc = NULL;
    thread->top = frame->base + prototype->frame_size;
    if (UNLIKELY(traced || prototype->entry_armed)) {
        events_report_call(thread, prototype->parameter_count);
    }
    return prototype->entry;
}

CallFrame *call_push_c_frame(lua_State *thread, Value *function, FrameKind kind) {
    function = make_room(thread, function, LUA_MINSTACK);
    frame_start_c(++thread->frame, function, (int)(thread->top - function) - 1, kind);
    return thread->frame;
}

ALWAYS_INLINE Operation *begin(lua_State *thread, Value *function, FrameKind kind) {
    assert(function >= thread->frame->base && function < thread->top);
    if (UNLIKELY(!value_is_function(function))) {
        function = make_callable(thread, function);
    }
    bool traced = events_are_wanted(thread);
    if (events_concern_probe(thread)) {
        kind.exit = EXIT_TRACED;
    }
    if (function->tag == TAG_LUA_CLOSURE) {
        function = prepare_lua_function(thread, function);
        (++thread->frame)->kind = kind;
        return start_lua_frame(thread, function, traced);
    }
    lua_CFunction code = value_c_function(function);
    const CallFrame *frame = call_push_c_frame(thread, function, kind);
    if (UNLIKELY(traced)) {
        events_report_call(thread, (int)(thread->top - frame->base));
    }
    call_finish_c(thread, code(thread));
    return NULL;
}

Operation *call_begin(lua_State *thread, Value *function, FrameKind kind) {
    return begin(thread, function, kind);
}

void call_observe_frames_end(lua_State *thread, int depth) {
    for (const CallFrame *frame = thread->frame;
         frame >= thread->frames + depth && record_focus(thread); frame--) {
        record_any_frame_end(thread, frame);
    }
    watch_end_frames(thread, depth);
}

Operation *call_begin_tail(lua_State *thread, Value *function) {
    assert(frame_is_lua(thread->frame) && !upvalues_open_from(thread, thread->frame->base));
    function = make_callable(thread, function);
    if (function->tag != TAG_LUA_CLOSURE) {
        return call_begin(thread, function, frame_kind_wanting(LUA_MULTRET));
    }
    function = prepare_lua_function(thread, function);
    call_report_frames_end(thread, thread_depth(thread));
    CallFrame *frame = thread->frame;
    Value *origin = frame_origin(frame, frame_prototype(frame));
    thread->top = results_move(origin, function, (int)(thread->top - function), LUA_MULTRET);
    frame_mark_tail_call(frame);
    return start_lua_frame(thread, origin, events_are_wanted(thread));
}

void call_finish(lua_State *thread, int count) {
    assert(thread->frame > thread->frames && !closing_is_due(thread, thread->frame->base));
    assert(count >= 0 && count <= thread->top - thread->frame->base);
    if (UNLIKELY(events_are_wanted(thread))) {
        events_report_return(thread, count);
    }
    call_report_frames_end(thread, thread_depth(thread));
    CallFrame *frame = thread->frame--;
    Value *origin =
        frame_is_lua(frame) ? frame_origin(frame, frame_prototype(frame)) : frame->base - 1;
    thread->top = results_move(origin, thread->top - count, count, frame->kind.wanted);
    if (UNLIKELY(frame->kind.exit == EXIT_TRACED)) {
        events_resume_tracing(thread, thread->frame);
    }
}

void call_finish_c(lua_State *thread, int count) {
    CallFrame *frame = thread->frame;
    assert(!frame_is_lua(frame));
    if (UNLIKELY(closing_is_due(thread, frame->base))) {
        frame->kind.flags |= FRAME_RETURNING;
        frame->result_count = count;
        closing_run(thread, stack_slot_number(thread, frame->base), LUA_OK, call_value);
    }
    call_finish(thread, count);
}

/* Beyond the limit, a message handler still gets a tenth more. */
static NEVER_INLINE void check_c_depth(lua_State *thread) {
    if (thread->c_depth == C_DEPTH_LIMIT) {
        message_raise(thread, "C stack overflow");
    }
    if (thread->c_depth >= C_DEPTH_LIMIT + C_DEPTH_LIMIT / 10) {
        error_in_handler(thread);
    }
}

void call_value(lua_State *thread, Value *function, int wanted) {
    assert(wanted >= LUA_MULTRET && wanted <= INT16_MAX);
    if (UNLIKELY(++thread->c_depth >= C_DEPTH_LIMIT)) {
        check_c_depth(thread);
    }
    if (record_focus(thread)) {
        record_expect_end(thread->frame);
    }
    FrameKind kind = {.exit = EXIT_GENERAL, .flags = FRAME_ENTRY, .wanted = (int16_t)wanted};
    interpreter_run(thread, begin(thread, function, kind));
    thread->c_depth--;
}

void call_without_yield(lua_State *thread, Value *function, int wanted) {
    if (journal_freezes_thread(thread)) {
        journal_refuse_change(thread);
    }
    thread->yield_blocks++;
    call_value(thread, function, wanted);
    thread->yield_blocks--;
}

#include "execute/control.h"

#include "debug/events.h"
#include "execute/call.h"
#include "execute/coroutine.h"
#include "execute/general.h"
#include "execute/interpreter.h"
#include "execute/protect.h"
#include "library/builtins.h"

/* Deeper stacks use the library's pcall, whose nesting has Lua's usual limit. */
enum {
    DEEPEST_INLINE_PCALL = 256
};

/* The results or the error start at the protected slot, and the boolean goes just under them. */
static int finish_pcall(lua_State *thread, int status, lua_KContext context) {
    (void)context;
    Value *verdict = thread->stack + thread->frame->protected_slot - 1;
    value_set_boolean(verdict, status == LUA_YIELD);
    return (int)(thread->top - verdict);
}

Operation *control_complete(lua_State *thread) {
    const CallFrame *frame = thread->frame;
    protect_frame_end(thread);
    int count = finish_pcall(thread, LUA_YIELD, 0);
    if (UNLIKELY(frame->kind.exit >= EXIT_GENERAL || events_are_wanted(thread) ||
                 thread->global->journal.recording)) {
        call_finish(thread, count);
    } else {
        thread->top = results_move(frame->base - 1, thread->top - count, count, frame->kind.wanted);
        thread->frame--;
    }
    return thread->frame->pc + 1;
}

/* The frame holds pcall's own `own_count` arguments, a slot for its boolean, and the call. */
static Operation *begin_pcall(lua_State *thread, Value *function, FrameKind kind, int own_count) {
    CallFrame *frame = call_push_c_frame(thread, function, kind);
    Value *callee = frame->base + own_count + 1;
    for (Value *slot = thread->top - 1; slot >= frame->base + own_count; slot--) {
        value_copy(slot + 2, slot);
    }
    thread->top += 2;
    value_set_boolean(callee - 1, true);
    value_copy(callee, frame->base);
    frame->continuation = finish_pcall;
    protect_frame(thread, callee, own_count == 2 ? (int)(frame->base + 1 - thread->stack) : 0);
    return call_begin(thread, callee, (FrameKind){.exit = EXIT_GENERAL, .wanted = LUA_MULTRET});
}

static void retry_call(lua_State *thread, void *context) {
    (void)context;
    interpreter_run(thread, general_execute(thread));
}

/* The first pcall under a call from C sets up the recovery, and finishes that call in it. */
static void run_with_recovery(lua_State *thread) {
    int depth = thread_depth(thread);
    while (!(thread->frames[depth].kind.flags & FRAME_ENTRY)) {
        depth--;
    }
    int status = protect_recovering(thread, retry_call, NULL, depth - 1);
    if (status != LUA_OK) {
        error_throw(thread, status);
    }
}

static bool try_pcall(lua_State *thread, Value *function, FrameKind kind, Operation **next) {
    int own_count = function->as.function == builtin_pcall ? 1 : 2;
    if (thread->top - function <= own_count || function[1].tag != TAG_LUA_CLOSURE ||
        !value_is_function(&function[own_count]) || thread_depth(thread) > DEEPEST_INLINE_PCALL) {
        return false;
    }
    if (protect_can_recover(thread)) {
        *next = begin_pcall(thread, function, kind, own_count);
    } else {
        run_with_recovery(thread);
        *next = NULL;
    }
    return true;
}

bool control_try(lua_State *thread, Value *function, FrameKind kind, Operation **next) {
    if (function->tag != TAG_LIGHT_FUNCTION || events_are_wanted(thread)) {
        return false;
    }
    lua_CFunction code = function->as.function;
    if (code == builtin_coroutine_yield && coroutine_can_return_to_resumer(thread)) {
        const CallFrame *frame = call_push_c_frame(thread, function, kind);
        coroutine_suspend(thread, (int)(thread->top - frame->base), NULL, 0);
        *next = NULL;
        return true;
    }
    return (code == builtin_pcall || code == builtin_xpcall) &&
           try_pcall(thread, function, kind, next);
}

#include "execute/protect.h"

#include "debug/events.h"
#include "execute/call.h"
#include "execute/closing.h"
#include "execute/general.h"
#include "execute/interpreter.h"
#include "execute/stack.h"
#include "execute/unwind.h"
#include "history/redirect.h"
#include "platform/jump.h"

static NEVER_INLINE int catch_errors(lua_State *thread, ProtectedWork *work, void *context,
                                     bool recovers) {
    Global *global = thread->global;
    Catch *outer = thread->catch_point;
    Catch *outer_of_any = global->innermost_catch;
    Catch catch_point;
    catch_point.thread = thread;
    catch_point.status = LUA_OK;
    catch_point.c_depth = thread->c_depth;
    catch_point.yield_blocks = thread->yield_blocks;
    catch_point.hooks_allowed = thread->hooks_allowed;
    catch_point.recovers = recovers;
    thread->catch_point = global->innermost_catch = &catch_point;
    if (JUMP_SET(catch_point.jump) != 0) {
        thread->c_depth = catch_point.c_depth;
        thread->yield_blocks = catch_point.yield_blocks;
        thread->hooks_allowed = catch_point.hooks_allowed;
    } else if (UNLIKELY(global->throws_exceptions)) {
        unwind_catch(&catch_point, work, context);
    } else {
        work(thread, context);
        assert(thread->catch_point == &catch_point && global->innermost_catch == &catch_point);
    }
    thread->catch_point = outer;
    global->innermost_catch = outer_of_any;
    return catch_point.status;
}

int protect(lua_State *thread, ProtectedWork *work, void *context) {
    return catch_errors(thread, work, context, false);
}

/* If a dropped frame would have woken the tracer on its return, that is done here instead. */
void protect_drop_frames(lua_State *thread, int depth) {
    assert(depth >= 0 && depth <= thread_depth(thread));
    call_report_frames_end(thread, depth + 1);
    if (depth < thread_depth(thread) && thread->frames[depth + 1].kind.exit == EXIT_TRACED) {
        events_resume_tracing(thread, &thread->frames[depth]);
    }
    thread->frame = thread->frames + depth;
    if (thread->transfer_depth > depth) {
        thread->transfer_depth = 0;
    }
}

typedef struct Closing {
    int level;
    int status;
} Closing;

static void close_variables(lua_State *thread, void *context) {
    const Closing *closing = context;
    closing_run(thread, closing->level, closing->status, call_without_yield);
}

int protect_closing(lua_State *thread, int level, int status) {
    int depth = thread_depth(thread);
    upvalues_close(thread, thread->stack + level);
    while (thread->closing_slot >= level) {
        int failure = protect(thread, close_variables, &(Closing){level, status});
        if (failure != LUA_OK) {
            protect_drop_frames(thread, depth);
            status = failure;
        }
    }
    return status;
}

static void leave_error_at(lua_State *thread, int level) {
    value_copy(thread->stack + level, thread->top - 1);
    thread->top = thread->stack + level + 1;
    stack_end_overflow(thread);
}

int protect_and_unwind(lua_State *thread, ProtectedWork *work, void *context, Value *level,
                       int handler_slot) {
    assert(level >= thread->frame->base && level <= thread->top);
    int slot = stack_slot_number(thread, level);
    int depth = thread_depth(thread);
    int outer_handler = thread->handler_slot;
    thread->handler_slot = handler_slot;
    thread->yield_blocks++;
    int status = protect_recovering(thread, work, context, depth);
    thread->yield_blocks--;
    if (UNLIKELY(status != LUA_OK)) {
        protect_drop_frames(thread, depth);
        status = protect_closing(thread, slot, status);
        leave_error_at(thread, slot);
    }
    thread->handler_slot = outer_handler;
    return status;
}

/* A `__close` may yield or fail in here, and then this is entered again for the other variables. */
static int end_protection(lua_State *thread) {
    assert(thread->frame->kind.flags & FRAME_PROTECTS);
    int status = thread->frame->caught_status;
    if (status != LUA_OK) {
        int level = thread->frame->protected_slot;
        closing_run(thread, level, status, call_value);
        leave_error_at(thread, level);
    }
    protect_frame_end(thread);
    return status == LUA_OK ? LUA_YIELD : status;
}

void protect_continue_c_frame(lua_State *thread) {
    assert(!frame_is_lua(thread->frame));
    if (thread->frame->kind.flags & FRAME_RETURNING) {
        call_finish_c(thread, thread->frame->result_count);
        return;
    }
    int status = thread->frame->kind.flags & FRAME_PROTECTS ? end_protection(thread) : LUA_YIELD;
    call_finish_c(thread, thread->frame->continuation(thread, status, thread->frame->context));
}

typedef struct Recovery {
    ProtectedWork *work;
    void *context;
    int depth;
} Recovery;

static void finish_frames(lua_State *thread, void *context) {
    const Recovery *recovery = context;
    if (recovery->work) {
        recovery->work(thread, recovery->context);
    }
    while (thread_depth(thread) > recovery->depth && thread->status == LUA_OK) {
        if (frame_is_lua(thread->frame)) {
            interpreter_run(thread, general_complete(thread));
        } else {
            protect_continue_c_frame(thread);
        }
    }
}

static bool hand_error_to_frame(lua_State *thread, int status, int lowest_depth) {
    for (int depth = thread_depth(thread); depth > lowest_depth; depth--) {
        const CallFrame *frame = &thread->frames[depth];
        if (!frame_is_lua(frame) && (frame->kind.flags & FRAME_PROTECTS)) {
            protect_drop_frames(thread, depth);
            thread->frame->caught_status = status;
            return true;
        }
    }
    return false;
}

static void follow_redirection(lua_State *thread, void *context) {
    (void)context;
    interpreter_run(thread, redirect_apply(thread));
}

int protect_recovering(lua_State *thread, ProtectedWork *work, void *context, int depth) {
    Recovery recovery = {work, context, depth};
    int status;
    do {
        status = catch_errors(thread, finish_frames, &recovery, true);
        recovery.work = status == STATUS_REDIRECTED ? follow_redirection : NULL;
    } while (UNLIKELY(status > LUA_YIELD) &&
             (recovery.work || hand_error_to_frame(thread, status, depth)));
    return status;
}

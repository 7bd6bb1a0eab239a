#include "execute/coroutine.h"

#include "debug/events.h"
#include "debug/message.h"
#include "execute/call.h"
#include "execute/interpreter.h"
#include "execute/protect.h"
#include "execute/stack.h"
#include "history/record.h"
#include "object/string.h"

/* Goes on from where the coroutine stands, with the values that it has been given. */
static void deliver_arguments(lua_State *thread, void *context) {
    int count = *(int *)context;
    CallFrame *frame = thread->frame;
    if (frame == thread->frames) {
        FrameKind kind = {.exit = EXIT_GENERAL, .flags = FRAME_ENTRY, .wanted = LUA_MULTRET};
        interpreter_run(thread, call_begin(thread, thread->top - count - 1, kind));
    } else if (UNLIKELY(frame_is_lua(frame))) {
        thread->top -= count; /* A hook yielded, and takes no values. */
        global_call_attention(thread->global);
        interpreter_run(thread, frame->pc);
    } else if (frame->continuation) {
        protect_continue_c_frame(thread);
    } else {
        call_finish_c(thread, count);
    }
}

static void push_refusal(lua_State *thread, void *reason) {
    stack_push_object(thread, string_from_name(thread, reason));
}

static int refuse(lua_State *thread, const char *reason, int argument_count) {
    thread->top -= argument_count;
    int status = protect(thread, push_refusal, (void *)reason);
    return status == LUA_OK ? LUA_ERRRUN : status;
}

static const char *reason_to_refuse(const lua_State *thread, int c_depth, int argument_count) {
    if (journal_freezes(thread->global, &thread->header)) {
        return "cannot resume a coroutine in the past";
    }
    CoroutinePhase phase = coroutine_phase(thread, argument_count);
    if (phase != COROUTINE_SUSPENDED) {
        return phase == COROUTINE_DEAD ? "cannot resume dead coroutine"
                                       : "cannot resume non-suspended coroutine";
    }
    return c_depth >= C_DEPTH_LIMIT ? "C stack overflow" : NULL;
}

int lua_resume(lua_State *thread, lua_State *from, int argument_count, int *result_count) {
    assert(argument_count >= 0 && argument_count <= lua_gettop(thread));
    int c_depth = from ? from->c_depth + 1 : 1;
    const char *reason = reason_to_refuse(thread, c_depth, argument_count);
    if (UNLIKELY(reason)) {
        return refuse(thread, reason, argument_count);
    }
    Global *global = thread->global;
    lua_State *resumer = global->running;
    uint16_t yield_blocks = thread->yield_blocks;
    if (record_focus(thread)) {
        record_switch(thread);
    }
    /* The main thread ends every chain of resumers, even when a host resumes it. */
    thread->resumer = thread == global->main_thread ? NULL : resumer;
    thread->c_depth = (uint16_t)c_depth;
    thread->yield_blocks = 0;
    thread->status = LUA_OK;
    global->running = thread;

    int status = protect_recovering(thread, deliver_arguments, &argument_count, 0);
    status = status == LUA_OK ? thread->status : status;
    if (record_focus(thread)) {
        thread->status = LUA_OK;
        record_switch(thread);
    }
    thread->status = (uint8_t)status;
    if (UNLIKELY(status > LUA_YIELD)) {
        stack_push(thread, thread->top - 1); /* One for the resumer, and one for lua_closethread. */
    }
    events_notify_probe(thread, PROBE_SUSPEND);
    global->running = resumer;
    thread->resumer = NULL;
    thread->yield_blocks = yield_blocks;
    *result_count =
        status == LUA_YIELD ? thread->yielded_count : (int)(thread->top - thread->frame->base);
    return status;
}

int lua_yieldk(lua_State *state, int result_count, lua_KContext context,
               lua_KFunction continuation) {
    if (UNLIKELY(state->yield_blocks > 0)) {
        message_raise(state, state == state->global->main_thread
                                 ? "attempt to yield from outside a coroutine"
                                 : "attempt to yield across a C-call boundary");
    }
    if (frame_is_lua(state->frame)) {
        /* This is a hook. The tracer yields when it has returned. */
        state->status = LUA_YIELD;
        state->yielded_count = 0;
        return 0;
    }
    coroutine_suspend(state, result_count, continuation, context);
    error_throw(state, LUA_YIELD);
}

int lua_isyieldable(lua_State *thread) {
    return thread->yield_blocks == 0;
}

int lua_status(lua_State *thread) {
    return thread->status;
}

int coroutine_reset(lua_State *thread, int status) {
    protect_drop_frames(thread, 0);
    if (record_focus(thread)) {
        record_switch(thread);
    }
    thread->frame->kind.flags = FRAME_C;
    thread->status = LUA_OK;
    thread->handler_slot = 0;
    /* A debugger asks who will get the error of a closing method. */
    const Global *global = thread->global;
    lua_State *resumer = thread->resumer;
    if (!resumer && thread != global->running && thread != global->main_thread) {
        thread->resumer = global->running;
    }
    status = protect_closing(thread, 1, status == LUA_YIELD ? LUA_OK : status);
    thread->resumer = resumer;
    Value *base = thread->frame->base;
    if (status != LUA_OK) {
        value_copy(base++, thread->top - 1);
    }
    thread->top = base;
    thread->frame->slot_count = LUA_MINSTACK + 1;
    stack_end_overflow(thread);
    return status;
}

int lua_closethread(lua_State *thread, lua_State *from) {
    if (journal_freezes(thread->global, &thread->header)) {
        journal_refuse_change(from ? from : thread);
    }
    thread->c_depth = from ? from->c_depth : 0;
    return coroutine_reset(thread, thread->status);
}

int lua_resetthread(lua_State *thread) {
    return lua_closethread(thread, NULL);
}

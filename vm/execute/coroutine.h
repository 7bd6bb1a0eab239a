/* Resuming, yielding and resetting coroutines. The first two are lua_resume and lua_yieldk. */
#ifndef MOONSTEP_EXECUTE_COROUTINE_H
#define MOONSTEP_EXECUTE_COROUTINE_H

#include "execute/error.h"

typedef enum CoroutinePhase {
    COROUTINE_SUSPENDED, /* It has yielded, or holds a function that it has yet to start. */
    COROUTINE_ACTIVE,    /* It is running, or waiting for one that it has resumed. */
    COROUTINE_DEAD,
} CoroutinePhase;

/* The top `argument_count` values have been pushed for a resume, and are not the thread's own. */
ALWAYS_INLINE CoroutinePhase coroutine_phase(const lua_State *thread, int argument_count) {
    if (thread->status == LUA_OK && thread->frame != thread->frames) {
        return COROUTINE_ACTIVE;
    }
    bool has_body = thread->status == LUA_OK && thread->top - argument_count > thread->frame->base;
    return has_body || thread->status == LUA_YIELD ? COROUTINE_SUSPENDED : COROUTINE_DEAD;
}

/* Drops the frames and closes the variables. An error, old or new, is left alone on the stack. */
int coroutine_reset(lua_State *thread, int status);

/* Suspends the thread in its current C frame. The caller must then get back to lua_resume. */
ALWAYS_INLINE void coroutine_suspend(lua_State *thread, int count, lua_KFunction continuation,
                                     lua_KContext context) {
    assert(thread->yield_blocks == 0 && !frame_is_lua(thread->frame));
    assert(count >= 0 && count <= thread->top - thread->frame->base);
    thread->status = LUA_YIELD;
    thread->yielded_count = count;
    thread->frame->continuation = continuation;
    thread->frame->context = context;
}

/* Whether the interpreter could yield by returning, with no C code between it and lua_resume. */
ALWAYS_INLINE bool coroutine_can_return_to_resumer(const lua_State *thread) {
    return thread->yield_blocks == 0 && thread->catch_point &&
           thread->catch_point->c_depth == thread->c_depth;
}

#endif

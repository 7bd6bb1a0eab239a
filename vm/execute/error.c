#include "execute/error.h"

#include <stdlib.h>

#include "debug/events.h"
#include "execute/call.h"
#include "execute/coroutine.h"
#include "execute/protect.h"
#include "execute/stack.h"
#include "execute/unwind.h"
#include "history/journal.h"
#include "history/redirect.h"

/* Nothing protects this thread, so the error ends it, and goes on in one that is protected. */
static NORETURN void throw_unprotected(lua_State *thread, int status) {
    Global *global = thread->global;
    status = coroutine_reset(thread, status);
    if (global->innermost_catch) {
        lua_State *catcher = global->innermost_catch->thread;
        stack_push(catcher, thread->top - 1);
        error_throw(catcher, status);
    }
    if (global->panic) {
        global->panic(thread);
    }
    abort();
}

/* The catch points and the message handler of a thread in the past belong to the present. So its
 * error is handed to the debugger's protected call, and the thread stays as it is. */
static lua_State *move_error_out_of_past(lua_State *thread) {
    const Catch *innermost = thread->global->innermost_catch;
    if (!journal_freezes_thread(thread) || !innermost || innermost->thread == thread) {
        return thread;
    }
    stack_push(innermost->thread, --thread->top);
    return innermost->thread;
}

void error_throw(lua_State *thread, int status) {
    assert(status != LUA_OK);
    thread = move_error_out_of_past(thread);
    if (!thread->catch_point) {
        throw_unprotected(thread, status);
    }
    if (UNLIKELY(thread->global->throws_exceptions)) {
        /* An exception cannot pass over a protected call, even one of another thread. */
        Catch *innermost = thread->global->innermost_catch;
        if (innermost->thread != thread) {
            stack_push(innermost->thread, --thread->top);
        }
        innermost->status = status;
        unwind_throw();
    }
    thread->catch_point->status = status;
    longjmp(thread->catch_point->jump, 1);
}

void error_raise(lua_State *thread) {
    thread = move_error_out_of_past(thread);
    events_notify_probe(thread, PROBE_ERROR);
    if (redirect_is_pending(thread) && protect_can_recover(thread)) {
        error_throw(thread, STATUS_REDIRECTED);
    }
    if (thread->handler_slot) {
        Value *function = thread->top - 1;
        stack_push(thread, function);
        value_copy(function, thread->stack + thread->handler_slot);
        call_without_yield(thread, function, 1);
    }
    error_throw(thread, LUA_ERRRUN);
}

/* A state that is still being made has no message, and perhaps no stack. */
void error_out_of_memory(lua_State *thread) {
    if (thread->global->memory_message) {
        stack_push_object(thread, thread->global->memory_message);
    }
    error_throw(thread, LUA_ERRMEM);
}

void error_in_handler(lua_State *thread) {
    stack_push_object(thread, thread->global->handler_message);
    error_throw(thread, LUA_ERRERR);
}

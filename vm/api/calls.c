/* The C API: calls and errors. */
#include "api/index.h"
#include "execute/call.h"
#include "execute/protect.h"
#include "history/journal.h"
#include "history/travel.h"

/* A hook has no C frame to hold a continuation, and a thread that is not being resumed has nothing
 * to yield to. */
static bool accept_continuation(lua_State *state, lua_KFunction continuation,
                                lua_KContext context) {
    CallFrame *frame = state->frame;
    if (!continuation || state->yield_blocks > 0 || !state->catch_point || frame_is_lua(frame) ||
        journal_freezes_thread(state)) {
        return false;
    }
    frame->continuation = continuation;
    frame->context = context;
    return true;
}

void lua_callk(lua_State *state, int argument_count, int result_count, lua_KContext context,
               lua_KFunction continuation) {
    assert(argument_count >= 0 && argument_count < lua_gettop(state));
    Value *function = state->top - argument_count - 1;
    if (accept_continuation(state, continuation, context)) {
        call_value(state, function, result_count);
    } else {
        call_without_yield(state, function, result_count);
    }
}

typedef struct PendingCall {
    Value *function;
    int wanted;
} PendingCall;

static void make_call(lua_State *state, void *context) {
    const PendingCall *call = context;
    call_value(state, call->function, call->wanted);
}

int lua_pcallk(lua_State *state, int argument_count, int result_count, int handler,
               lua_KContext context, lua_KFunction continuation) {
    assert(argument_count >= 0 && argument_count < lua_gettop(state));
    PendingCall call = {state->top - argument_count - 1, result_count};
    int handler_slot = handler ? stack_slot_number(state, index_slot(state, handler)) : 0;
    if (accept_continuation(state, continuation, context)) {
        protect_frame(state, call.function, handler_slot);
        call_value(state, call.function, result_count);
        protect_frame_end(state);
        return LUA_OK;
    }
    uint8_t flags = state->frame->kind.flags;
    state->frame->kind.flags |= FRAME_GUARDED;
    bool is_past = journal_freezes_thread(state);
    int status = (is_past ? travel_protect : protect_and_unwind)(state, make_call, &call,
                                                                 call.function, handler_slot);
    state->frame->kind.flags = flags;
    return status;
}

int lua_error(lua_State *state) {
    /* Hosts such as HAProxy push no error. PUC Lua then raises the running function. */
    if (lua_gettop(state) == 0) {
        stack_push(state, state->top - 1);
    }
    const Value *error = state->top - 1;
    /* A memory error that a C function has caught and passes on is still one. */
    if (error->tag == TAG_SHORT_STRING && error->as.string == state->global->memory_message) {
        error_throw(state, LUA_ERRMEM);
    }
    error_raise(state);
}

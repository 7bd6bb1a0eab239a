/* Catching errors. Each function here gives the status, and leaves an error on top of the stack.
 *
 * There are two kinds of protected call. A guarded one keeps its place on the C stack. One that has
 * a continuation is only a mark on its frame, so a yield can cross it and it costs no setjmp; a
 * recovering run, further down the C stack, carries on from that mark after an error.
 */
#ifndef MOONSTEP_EXECUTE_PROTECT_H
#define MOONSTEP_EXECUTE_PROTECT_H

#include "execute/error.h"

typedef void ProtectedWork(lua_State *thread, void *context);

/* Leaves the frames as they were when the error was raised. */
int protect(lua_State *thread, ProtectedWork *work, void *context);

/* Ends the frames deeper than `depth`, with no event. */
void protect_drop_frames(lua_State *thread, int depth);

/* No yield can cross this. After an error it drops the new frames, closes the variables from
 * `level` up, and leaves the error at `level`. `handler_slot` is the message handler meanwhile, or
 * 0. */
int protect_and_unwind(lua_State *thread, ProtectedWork *work, void *context, Value *level,
                       int handler_slot);

/* Closes the variables from slot `level` up, whatever errors that raises. Gives the last status. */
int protect_closing(lua_State *thread, int level, int status);

/* Does `work`, and then finishes every frame deeper than `depth`, unless there is a yield or an
 * error that none of those frames catches. */
int protect_recovering(lua_State *thread, ProtectedWork *work, void *context, int depth);

/* Whether an error raised now would reach a recovering run with no C code to lose. */
ALWAYS_INLINE bool protect_can_recover(const lua_State *thread) {
    const Catch *catch_point = thread->catch_point;
    return catch_point && catch_point->recovers &&
           catch_point->yield_blocks == thread->yield_blocks;
}

/* Marks the current C frame as catching the errors of the function at `function`. */
ALWAYS_INLINE void protect_frame(lua_State *thread, const Value *function, int handler_slot) {
    CallFrame *frame = thread->frame;
    assert(!frame_is_lua(frame) && !(frame->kind.flags & FRAME_PROTECTS));
    frame->kind.flags |= FRAME_PROTECTS;
    frame->protected_slot = (int32_t)(function - thread->stack);
    frame->outer_handler = thread->handler_slot;
    frame->caught_status = LUA_OK;
    thread->handler_slot = handler_slot;
}

ALWAYS_INLINE void protect_frame_end(lua_State *thread) {
    thread->frame->kind.flags &= ~FRAME_PROTECTS;
    thread->handler_slot = thread->frame->outer_handler;
}

/* Finishes the current C frame, whose callee has returned or failed, through its continuation. */
void protect_continue_c_frame(lua_State *thread);

#endif

/* Entering and leaving functions. The arguments lie between the function's slot and the top, and
 * the results replace the function. */
#ifndef MOONSTEP_EXECUTE_CALL_H
#define MOONSTEP_EXECUTE_CALL_H

#include "object/prototype.h"

/* Calls that nest on the C stack, which is small and cannot be measured. */
enum {
    C_DEPTH_LIMIT = 200
};

/* Call from C. The first lets a yield through, and so its caller needs a continuation. */
void call_value(lua_State *thread, Value *function, int wanted);
void call_without_yield(lua_State *thread, Value *function, int wanted);

/* Gives a Lua function its frame, and returns its first operation. Runs a C function to its end,
 * and returns NULL. */
Operation *call_begin(lua_State *thread, Value *function, FrameKind kind);

/* The same, but a Lua function takes over the current frame, whose upvalues must be closed. */
Operation *call_begin_tail(lua_State *thread, Value *function);

/* Pushes the frame of a C function without running it. */
CallFrame *call_push_c_frame(lua_State *thread, Value *function, FrameKind kind);

/* Pop the current frame, whose results are the `count` values under the top. */
void call_finish(lua_State *thread, int count);
void call_finish_c(lua_State *thread, int count);

/* Tells the history and the watches that the frames from `depth` on are ending. */
void call_observe_frames_end(lua_State *thread, int depth);

ALWAYS_INLINE void call_report_frames_end(lua_State *thread, int depth) {
    if (UNLIKELY(thread->global->journal.recording || thread->global->watches)) {
        call_observe_frames_end(thread, depth);
    }
}

ALWAYS_INLINE void frame_mark_tail_call(CallFrame *frame) {
    frame->kind.flags = (frame->kind.flags & FRAME_ENTRY) | FRAME_TAIL_CALLED;
}

/* Gives `wanted` results at `destination`, and the slot after them. */
ALWAYS_INLINE Value *results_move(Value *destination, const Value *results, int count, int wanted) {
    if (LIKELY(wanted == 1 && count > 0)) {
        value_copy(destination, results);
        return destination + 1;
    }
    wanted = wanted == LUA_MULTRET ? count : wanted;
    for (int index = 0; index < wanted; index++) {
        if (index < count) {
            value_copy(&destination[index], &results[index]);
        } else {
            value_set_nil(&destination[index]);
        }
    }
    return destination + wanted;
}

/* Where a Lua frame's function was when it was called. */
ALWAYS_INLINE Value *frame_origin(const CallFrame *frame, const Prototype *prototype) {
    int shift = prototype->is_vararg ? frame->vararg_count + prototype->parameter_count + 1 : 0;
    return frame->base - 1 - shift;
}

/* The slots above its arguments that a call may need, whatever their number. */
ALWAYS_INLINE int call_room(const Prototype *prototype) {
    return prototype->frame_size + prototype->parameter_count + 1;
}

/* Supplies missing parameters, and moves a vararg function and its parameters up past its extra
 * arguments. Gives the frame's base. */
ALWAYS_INLINE Value *arguments_arrange(CallFrame *frame, Value *base, int count,
                                       const Prototype *prototype) {
    int parameters = prototype->parameter_count;
    for (; count < parameters; count++) {
        value_set_nil(&base[count]);
    }
    if (!prototype->is_vararg) {
        return base;
    }
    frame->vararg_count = count - parameters;
    Value *moved = base + count + 1;
    value_copy(moved - 1, base - 1);
    for (int index = 0; index < parameters; index++) {
        value_copy(&moved[index], &base[index]);
        value_set_nil(&base[index]);
    }
    return moved;
}

ALWAYS_INLINE void frame_start_c(CallFrame *frame, Value *function, int count, FrameKind kind) {
    kind.flags |= FRAME_C;
    frame->base = function + 1;
    frame->kind = kind;
    frame->slot_count = count + LUA_MINSTACK;
}

#endif

#include "execute/stack.h"

#include <string.h>

#include "debug/message.h"
#include "execute/error.h"
#include "history/journal.h"
#include "memory/heap.h"
#include "object/prototype.h"

enum {
    FIRST_STACK_SIZE = 40 - STACK_RESERVE,
    FIRST_FRAME_COUNT = 4,
    /* A message handler, or a debugger, gets this much beyond the limit after an overflow. */
    OVERFLOW_STACK_SIZE = LUAI_MAXSTACK + 200,
};

static int stack_size(const lua_State *thread) {
    return (int)(thread->stack_limit - thread->stack);
}

static size_t stack_bytes(int size) {
    return (size_t)(size + STACK_RESERVE) * sizeof(Value);
}

static size_t frame_capacity(const lua_State *thread) {
    return (size_t)(thread->last_frame - thread->frames) + 1;
}

static void clear_from(lua_State *thread, Value *slot) {
    for (Value *end = thread->stack_limit + STACK_RESERVE; slot < end; slot++) {
        value_set_nil(slot);
    }
}

void stack_create(lua_State *parent, lua_State *thread) {
    thread->frames = heap_new_block(parent, FIRST_FRAME_COUNT * sizeof(CallFrame));
    thread->last_frame = thread->frames + FIRST_FRAME_COUNT - 1;
    thread->frame = thread->frames;
    thread->stack = heap_new_block(parent, stack_bytes(FIRST_STACK_SIZE));
    thread->stack_limit = thread->stack + FIRST_STACK_SIZE;
    clear_from(thread, thread->stack);
    thread->top = thread->stack + 1;
    *thread->frame =
        (CallFrame){.base = thread->top, .kind.flags = FRAME_C, .slot_count = LUA_MINSTACK};
}

void stack_free(Heap *heap, lua_State *thread) {
    heap_free_block(heap, thread->stack, stack_bytes(stack_size(thread)));
    heap_free_block(heap, thread->frames, frame_capacity(thread) * sizeof(CallFrame));
}

/* Gives false if there is no new stack. */
static bool move_stack(lua_State *thread, Value *stack, int size) {
    if (!stack) {
        return false;
    }
    Value *old = thread->stack;
    assert(thread->top - old <= size + STACK_RESERVE);
    int old_size = stack_size(thread);
    int kept = size < old_size ? size : old_size;
    memcpy(stack, old, stack_bytes(kept));
    /* In the past, frames beyond the current one are in use too. */
    int depth = thread_depth(thread) > thread->rewind.deepest ? thread_depth(thread)
                                                              : thread->rewind.deepest;
    for (CallFrame *frame = thread->frames; frame <= thread->frames + depth; frame++) {
        frame->base = stack + (frame->base - old);
    }
    for (Upvalue *upvalue = thread->open_upvalues; upvalue; upvalue = upvalue->next_open) {
        upvalue->location = stack + (upvalue->location - old);
    }
    thread->top = stack + (thread->top - old);
    thread->stack = stack;
    thread->stack_limit = stack + size;
    clear_from(thread, stack + kept + STACK_RESERVE);
    heap_free_block(&thread->global->heap, old, stack_bytes(old_size));
    return true;
}

static bool resize(lua_State *thread, int size) {
    return move_stack(thread, heap_new_block_or_null(thread, stack_bytes(size)), size);
}

static bool exceeds_limit(const lua_State *thread, int count) {
    return count > LUAI_MAXSTACK - stack_slot_number(thread, thread->top);
}

bool stack_try_grow(lua_State *thread, int count) {
    if (exceeds_limit(thread, count)) {
        return false;
    }
    int needed = stack_slot_number(thread, thread->top) + count;
    int size = 2 * (stack_size(thread) + STACK_RESERVE) - STACK_RESERVE;
    size = size > LUAI_MAXSTACK ? LUAI_MAXSTACK : size;
    return resize(thread, size < needed ? needed : size);
}

void stack_grow(lua_State *thread, int count) {
    if (stack_is_overflowed(thread)) {
        error_in_handler(thread);
    }
    if (exceeds_limit(thread, count) && resize(thread, OVERFLOW_STACK_SIZE)) {
        message_raise(thread, "stack overflow");
    }
    if (!stack_try_grow(thread, count)) {
        error_out_of_memory(thread);
    }
}

static void use_frames(lua_State *thread, CallFrame *frames, size_t capacity, int depth) {
    thread->frames = frames;
    thread->frame = frames + depth;
    thread->last_frame = frames + capacity - 1;
}

void stack_grow_frames(lua_State *thread) {
    assert(thread->frame == thread->last_frame);
    size_t capacity = frame_capacity(thread);
    int depth = thread_depth(thread);
    size_t bytes = capacity * sizeof(CallFrame);
    use_frames(thread, heap_resize_block(thread, thread->frames, bytes, 2 * bytes), 2 * capacity,
               depth);
}

static void shrink_frames(lua_State *thread) {
    enum {
        ALWAYS_KEPT = 64
    };
    Heap *heap = &thread->global->heap;
    size_t capacity = frame_capacity(thread);
    int depth = thread_depth(thread);
    size_t kept = 2 * (size_t)depth + ALWAYS_KEPT;
    CallFrame *frames =
        capacity > 2 * kept ? heap_try_new_block(heap, kept * sizeof(CallFrame)) : NULL;
    if (frames) {
        memcpy(frames, thread->frames, (size_t)(depth + 1) * sizeof(CallFrame));
        heap_free_block(heap, thread->frames, capacity * sizeof(CallFrame));
        use_frames(thread, frames, kept, depth);
    }
}

/* A hook has no frame to record the slots that it reserved, so under one the whole stack counts. */
static int slots_in_use(const lua_State *thread) {
    const Value *highest = thread->top;
    for (const CallFrame *frame = thread->frames; frame <= thread->frame; frame++) {
        const Value *end = frame_is_lua(frame) ? frame_end(frame) : frame->base + frame->slot_count;
        if (frame->kind.flags & FRAME_IN_HOOK) {
            end = thread->stack +
                  (stack_size(thread) > LUAI_MAXSTACK ? LUAI_MAXSTACK : stack_size(thread));
        }
        highest = end > highest ? end : highest;
    }
    /* The room above the top may lie past the stack's end, so it is added as a number. */
    int with_room = stack_slot_number(thread, thread->top) + LUA_MINSTACK;
    int used = stack_slot_number(thread, highest);
    return used > with_room ? used : with_room;
}

static void shrink(lua_State *thread) {
    assert(thread->rewind.undone == 0);
    enum {
        ALWAYS_KEPT = 256
    };
    int size = stack_size(thread);
    if (size <= ALWAYS_KEPT) {
        return;
    }
    int used = slots_in_use(thread);
    if (used <= LUAI_MAXSTACK && (size > 3 * used + ALWAYS_KEPT || size > LUAI_MAXSTACK)) {
        size = 2 * used > LUAI_MAXSTACK ? LUAI_MAXSTACK : 2 * used;
        move_stack(thread, heap_try_new_block(&thread->global->heap, stack_bytes(size)), size);
        shrink_frames(thread);
    }
}

void stack_end_overflow(lua_State *thread) {
    if (UNLIKELY(stack_is_overflowed(thread)) && slots_in_use(thread) <= LUAI_MAXSTACK &&
        !journal_freezes(thread->global, &thread->header)) {
        if (journal_covers(thread->global, &thread->header)) {
            journal_forget(thread->global, SIZE_MAX); /* It is about slots that will be gone. */
        }
        shrink(thread);
    }
}

void stack_shrink_to_limit(lua_State *thread) {
    Value *stack = heap_try_new_block(&thread->global->heap, stack_bytes(LUAI_MAXSTACK));
    move_stack(thread, stack, LUAI_MAXSTACK);
}

void stack_tidy(lua_State *thread, bool may_shrink) {
    if (may_shrink && !thread->global->journal.recording) {
        shrink(thread);
    }
    clear_from(thread, thread->top);
}

/* The size of a thread's value stack and of its array of frames. Both move when they grow. */
#ifndef MOONSTEP_EXECUTE_STACK_H
#define MOONSTEP_EXECUTE_STACK_H

#include "object/state.h"

/* `parent` raises the error if there is no memory. */
void stack_create(lua_State *parent, lua_State *thread);
void stack_free(Heap *heap, lua_State *thread);

/* Both make room for `count` slots above the top. The second gives false instead of an error. */
void stack_grow(lua_State *thread, int count);
bool stack_try_grow(lua_State *thread, int count);

ALWAYS_INLINE bool stack_has_room(const lua_State *thread, int count) {
    return thread->stack_limit - thread->top >= count;
}

ALWAYS_INLINE void stack_reserve(lua_State *thread, int count) {
    if (UNLIKELY(!stack_has_room(thread, count))) {
        stack_grow(thread, count);
    }
}

void stack_grow_frames(lua_State *thread);

ALWAYS_INLINE bool stack_is_overflowed(const lua_State *thread) {
    return thread->stack_limit - thread->stack > LUAI_MAXSTACK;
}

/* After an error: takes back the extra room that handling a stack overflow was given. */
void stack_end_overflow(lua_State *thread);

/* The same, keeping every slot and frame that the history may refer to. */
void stack_shrink_to_limit(lua_State *thread);

/* For the collector: clears the dead slots, which may refer to objects about to be freed. */
void stack_tidy(lua_State *thread, bool may_shrink);

/* A slot's number stays valid when the stack moves. */
ALWAYS_INLINE int stack_slot_number(const lua_State *thread, const Value *slot) {
    assert(slot >= thread->stack && slot <= thread->stack_limit + STACK_RESERVE);
    return (int)(slot - thread->stack);
}

ALWAYS_INLINE void stack_push(lua_State *thread, const Value *value) {
    assert(thread->top < thread->stack_limit + STACK_RESERVE);
    value_copy(thread->top++, value);
}

ALWAYS_INLINE void stack_push_object(lua_State *thread, void *object) {
    assert(thread->top < thread->stack_limit + STACK_RESERVE);
    value_set_object(thread->top++, object);
}

#endif

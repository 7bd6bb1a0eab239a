/* From the C API's stack indices to values. */
#ifndef MOONSTEP_API_INDEX_H
#define MOONSTEP_API_INDEX_H

#include "execute/stack.h"
#include "object/closure.h"

/* An acceptable index that holds no value gives the state's `none`, which is nil. */
ALWAYS_INLINE Value *index_value(const lua_State *state, int index) {
    assert(index != 0 && (index <= LUA_REGISTRYINDEX || -index <= state->top - state->frame->base));
    if (index > 0) {
        Value *slot = state->frame->base + (index - 1);
        return LIKELY(slot < state->top) ? slot : &state->global->none;
    }
    if (LIKELY(index > LUA_REGISTRYINDEX)) {
        return state->top + index;
    }
    if (index == LUA_REGISTRYINDEX) {
        return &state->global->registry;
    }
    const Value *function = state->frame->base - 1;
    int upvalue = LUA_REGISTRYINDEX - index - 1;
    return function->tag == TAG_C_CLOSURE && upvalue < function->as.c_closure->upvalue_count
               ? &function->as.c_closure->upvalues[upvalue]
               : &state->global->none;
}

/* For an index that is a real place on the stack. */
ALWAYS_INLINE Value *index_slot(const lua_State *state, int index) {
    assert(index != 0 && index > LUA_REGISTRYINDEX &&
           (index > 0 ? index : -index) <= state->top - state->frame->base);
    return index > 0 ? state->frame->base + (index - 1) : state->top + index;
}

void index_store(lua_State *state, int index, const Value *value);

/* Makes the call that an operator pushed, if it pushed one. */
void api_call_metamethod(lua_State *state, Value *call, int wanted);

#endif

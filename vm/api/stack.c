/* The C API: arranging the stack. */
#include "api/index.h"
#include "execute/call.h"
#include "execute/closing.h"
#include "object/store.h"

void index_store(lua_State *state, int index, const Value *value) {
    Value *slot = index_value(state, index);
    assert(slot != &state->global->none);
    if (index < LUA_REGISTRYINDEX) {
        store_value(state, state->frame->base[-1].as.object, slot, value);
    } else {
        value_copy(slot, value);
    }
}

int lua_absindex(lua_State *state, int index) {
    return index > 0 || index <= LUA_REGISTRYINDEX ? index : lua_gettop(state) + index + 1;
}

int lua_gettop(lua_State *state) {
    return (int)(state->top - state->frame->base);
}

/* Gives where the slot is afterwards. */
static NEVER_INLINE Value *close_from(lua_State *state, const Value *level) {
    int slot = stack_slot_number(state, level);
    closing_run(state, slot, LUA_OK, call_without_yield);
    return state->stack + slot;
}

void lua_settop(lua_State *state, int index) {
    Value *top = index >= 0 ? state->frame->base + index : state->top + index + 1;
    assert(top >= state->frame->base && top <= state->stack_limit + STACK_RESERVE);
    for (Value *slot = state->top; index >= 0 && slot < top; slot++) {
        value_set_nil(slot);
    }
    state->top = UNLIKELY(closing_is_due(state, top)) ? close_from(state, top) : top;
}

void lua_toclose(lua_State *state, int index) {
    closing_register(state, index_slot(state, index));
    if (state->frame->kind.exit < EXIT_GENERAL) {
        state->frame->kind.exit = EXIT_GENERAL;
    }
}

void lua_closeslot(lua_State *state, int index) {
    assert(stack_slot_number(state, index_slot(state, index)) == state->closing_slot);
    value_set_nil(close_from(state, index_slot(state, index)));
}

void lua_pushvalue(lua_State *state, int index) {
    stack_push(state, index_value(state, index));
}

void lua_copy(lua_State *state, int from, int to) {
    index_store(state, to, index_value(state, from));
}

static void reverse(Value *first, Value *last) {
    for (; first < last; first++, last--) {
        value_swap(first, last);
    }
}

void lua_rotate(lua_State *state, int index, int count) {
    Value *first = index_slot(state, index);
    Value *last = state->top - 1;
    assert(count <= last - first + 1 && -count <= last - first + 1);
    Value *split = count >= 0 ? last - count : first - count - 1;
    reverse(first, split);
    reverse(split + 1, last);
    reverse(first, last);
}

int lua_checkstack(lua_State *state, int count) {
    assert(count >= 0);
    if (!stack_has_room(state, count) && !stack_try_grow(state, count)) {
        return 0;
    }
    CallFrame *frame = state->frame;
    /* In the past, that member may hold what a later frame needs. */
    if (!frame_is_lua(frame) && state->rewind.undone == 0 &&
        frame->slot_count < lua_gettop(state) + count) {
        frame->slot_count = lua_gettop(state) + count;
    }
    return 1;
}

void lua_xmove(lua_State *from, lua_State *to, int count) {
    if (from == to) {
        return;
    }
    assert(from->global == to->global && count >= 0 && count <= lua_gettop(from));
    assert(to->top + count <= to->stack_limit + STACK_RESERVE);
    from->top -= count;
    to->top = results_move(to->top, from->top, count, count);
}

/* The C API: Lua's operators, other than indexing. */
#include "api/index.h"
#include "execute/call.h"
#include "execute/operator.h"
#include "memory/collector.h"

void api_call_metamethod(lua_State *state, Value *call, int wanted) {
    if (call) {
        call_without_yield(state, call, wanted);
    }
}

void lua_arith(lua_State *state, int operation) {
    if (operation == LUA_OPUNM || operation == LUA_OPBNOT) {
        lua_pushvalue(state, -1);
    }
    Value *left = state->top - 2;
    Value *call = operator_arithmetic(state, (Arithmetic)operation, left, left + 1, left);
    if (call) {
        call_without_yield(state, call, 1);
        lua_replace(state, -3);
    }
    state->top--;
}

int lua_rawequal(lua_State *state, int left, int right) {
    const Value *first = index_value(state, left);
    const Value *second = index_value(state, right);
    const Value *none = &state->global->none;
    return first != none && second != none && values_raw_equal(first, second);
}

int lua_compare(lua_State *state, int left, int right, int operation) {
    const Value *first = index_value(state, left);
    const Value *second = index_value(state, right);
    if (first == &state->global->none || second == &state->global->none) {
        return 0;
    }
    bool result;
    Value *call = operation == LUA_OPEQ
                      ? operator_equal(state, first, second, &result)
                      : operator_less(state, first, second, operation == LUA_OPLE, &result);
    if (!call) {
        return result;
    }
    call_without_yield(state, call, 1);
    return value_is_false(--state->top) == result;
}

void lua_concat(lua_State *state, int count) {
    if (count == 0) {
        lua_pushliteral(state, "");
        return;
    }
    int first = stack_slot_number(state, state->top) - count;
    for (Value *call; (call = operator_concatenate(state, state->stack + first));) {
        call_without_yield(state, call, 1);
        operator_concatenate_accept(state);
    }
    collector_check(state);
}

void lua_len(lua_State *state, int index) {
    Value *call = operator_length(state, index_value(state, index), state->top);
    if (call) {
        call_without_yield(state, call, 1);
    } else {
        state->top++;
    }
}

#include "execute/closing.h"

#include "debug/frame_info.h"
#include "debug/message.h"
#include "execute/stack.h"
#include "object/metatable.h"

void closing_register(lua_State *thread, Value *slot) {
    if (value_is_false(slot)) {
        return;
    }
    if (!value_metamethod(thread->global, slot, METAMETHOD_CLOSE)) {
        Value *found;
        int number = (int)(slot - thread->frame->base) + 1;
        const char *name = frame_find_local(thread, thread->frame, number, &found);
        message_raise(thread, "variable '%s' got a non-closable value", name ? name : "?");
    }
    assert(stack_slot_number(thread, slot) > thread->closing_slot);
    slot->link = thread->closing_slot;
    thread->closing_slot = stack_slot_number(thread, slot);
}

Value *closing_push_call(lua_State *thread, int status) {
    assert(thread->closing_slot > 0);
    Value *variable = thread->stack + thread->closing_slot;
    thread->closing_slot = variable->link;
    const Value *error = &table_absent;
    if (status != LUA_OK) {
        value_copy(variable + 1, thread->top - 1);
        error = variable + 1;
        thread->top = variable + 2;
    }
    const Value *method = value_metamethod(thread->global, variable, METAMETHOD_CLOSE);
    Value *function = thread->top;
    stack_push(thread, method ? method : &table_absent);
    stack_push(thread, variable);
    stack_push(thread, error);
    return function;
}

void closing_run(lua_State *thread, int level, int status,
                 void (*call)(lua_State *, Value *, int)) {
    upvalues_close(thread, thread->stack + level);
    while (thread->closing_slot >= level) {
        call(thread, closing_push_call(thread, status), 0);
    }
}

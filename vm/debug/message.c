#include "debug/message.h"

#include "debug/frame_info.h"
#include "debug/names.h"
#include "execute/error.h"
#include "execute/operator.h"
#include "memory/collector.h"
#include "object/convert.h"
#include "object/format.h"
#include "object/metatable.h"

void message_raise(lua_State *thread, const char *format, ...) {
    const CallFrame *frame = thread->frame;
    int first = (int)(thread->top - thread->stack);
    if (frame_is_lua(frame)) {
        const Prototype *prototype = frame_prototype(frame);
        char source[LUA_IDSIZE];
        prototype_short_source(prototype, source);
        format_push(thread, "%s:%d: ", source, prototype_line(prototype, frame_position(frame)));
    }
    va_list arguments;
    va_start(arguments, format);
    format_push_list(thread, format, arguments);
    va_end(arguments);
    values_join(thread, thread->stack + first, (int)(thread->top - thread->stack) - first);
    thread->top = thread->stack + first + 1;
    collector_check(thread); /* Or a loop that only catches errors would never collect them. */
    error_raise(thread);
}

static ValueName name_of_operand(const lua_State *thread, const Value *operand) {
    const CallFrame *frame = thread->frame;
    if (frame_is_lua(frame)) {
        const LuaClosure *closure = frame->base[-1].as.lua_closure;
        for (int index = 0; index < closure->upvalue_count; index++) {
            if (closure->upvalues[index]->location == operand) {
                return name_of_upvalue(closure->prototype, index);
            }
        }
        size_t index = ((uintptr_t)operand - (uintptr_t)frame->base) / sizeof(Value);
        if (index < closure->prototype->frame_size) {
            return name_of_register(closure->prototype, frame_position(frame), (int)index);
        }
    }
    return (ValueName){NULL, NULL};
}

static NORETURN void raise_wrong_type(lua_State *thread, const Value *operand, const char *action,
                                      ValueName name) {
    message_raise(thread,
                  name.kind ? "attempt to %s a %s value (%s '%s')" : "attempt to %s a %s value",
                  action, value_type_name(thread->global, operand), name.kind, name.text);
}

void message_wrong_type(lua_State *thread, const Value *operand, const char *action) {
    raise_wrong_type(thread, operand, action, name_of_operand(thread, operand));
}

void message_cannot_call(lua_State *thread, const Value *function) {
    ValueName name = name_of_callee(thread->frame);
    raise_wrong_type(thread, function, "call",
                     name.kind ? name : name_of_operand(thread, function));
}

void message_cannot_compare(lua_State *thread, const Value *left, const Value *right) {
    const char *left_type = value_type_name(thread->global, left);
    const char *right_type = value_type_name(thread->global, right);
    message_raise(thread,
                  strcmp(left_type, right_type) == 0 ? "attempt to compare two %s values"
                                                     : "attempt to compare %s with %s",
                  left_type, right_type);
}

void message_bad_operands(lua_State *thread, Arithmetic operation, const Value *left,
                          const Value *right) {
    if (!value_is_number(left) || !value_is_number(right)) {
        message_wrong_type(thread, value_is_number(left) ? right : left,
                           arithmetic_is_bitwise(operation) ? "perform bitwise operation on"
                                                            : "perform arithmetic on");
    }
    int64_t integer;
    ValueName name =
        name_of_operand(thread, number_to_integer(value_number(left), &integer) ? right : left);
    message_raise(thread,
                  name.kind ? "number (%s '%s') has no integer representation"
                            : "number has no integer representation",
                  name.kind, name.text);
}

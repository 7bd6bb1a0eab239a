#include "execute/operator.h"

#include "debug/message.h"
#include "execute/stack.h"
#include "object/convert.h"
#include "object/metatable.h"

static Value *push_call(lua_State *thread, const Value *method, const Value *first,
                        const Value *second) {
    Value *function = thread->top;
    value_copy(function, method);
    value_copy(function + 1, first);
    value_copy(function + 2, second);
    thread->top = function + 3;
    return function;
}

Value *operator_get(lua_State *thread, const Value *object, const Value *key, Value *result) {
    for (int step = 0; step < METAMETHOD_CHAIN_LIMIT; step++) {
        bool is_table = object->tag == TAG_TABLE;
        const Value *found =
            is_table ? table_read(thread->global, object->as.table, key) : &table_absent;
        const Value *method =
            value_is_nil(found) ? value_metamethod(thread->global, object, METAMETHOD_INDEX) : NULL;
        if (!method) {
            if (!is_table) {
                message_wrong_type(thread, object, "index");
            }
            value_copy(result, found);
            return NULL;
        }
        if (value_is_function(method)) {
            return push_call(thread, method, object, key);
        }
        object = method;
    }
    message_raise(thread, "'__index' chain too long; possible loop");
}

Value *operator_set(lua_State *thread, const Value *object, const Value *key, const Value *value) {
    for (int step = 0; step < METAMETHOD_CHAIN_LIMIT; step++) {
        bool is_table = object->tag == TAG_TABLE;
        Value *slot = is_table ? table_access(thread->global, object->as.table, key) : NULL;
        const Value *method = slot && !value_is_nil(slot)
                                  ? NULL
                                  : value_metamethod(thread->global, object, METAMETHOD_NEW_INDEX);
        if (!method) {
            if (!is_table) {
                message_wrong_type(thread, object, "index");
            }
            /* Only a weak metatable may hold this table, and growing it may collect garbage. */
            stack_push(thread, object);
            table_set_found(thread, object->as.table, slot, key, value);
            thread->top--;
            return NULL;
        }
        if (value_is_function(method)) {
            Value *function = push_call(thread, method, object, key);
            stack_push(thread, value);
            return function;
        }
        object = method;
    }
    message_raise(thread, "'__newindex' chain too long; possible loop");
}

Value *operator_length(lua_State *thread, const Value *object, Value *result) {
    if (value_is_string(object)) {
        value_set_integer(result, (lua_Integer)object->as.string->length);
        return NULL;
    }
    const Value *method = value_metamethod(thread->global, object, METAMETHOD_LENGTH);
    if (method) {
        return push_call(thread, method, object, object);
    }
    if (object->tag != TAG_TABLE) {
        message_wrong_type(thread, object, "get length of");
    }
    value_set_integer(result, (lua_Integer)table_length(thread->global, object->as.table));
    return NULL;
}

static const Value *binary_metamethod(const lua_State *thread, const Value *left,
                                      const Value *right, Metamethod name) {
    const Value *method = value_metamethod(thread->global, left, name);
    return method ? method : value_metamethod(thread->global, right, name);
}

Value *operator_arithmetic(lua_State *thread, Arithmetic operation, const Value *left,
                           const Value *right, Value *result) {
    if (value_is_number(left) && value_is_number(right)) {
        Number number;
        if (number_apply(operation, value_number(left), value_number(right), &number)) {
            value_set_number(result, number);
            return NULL;
        }
        if (!arithmetic_is_bitwise(operation)) {
            message_raise(thread, operation == ARITHMETIC_MODULO ? "attempt to perform 'n%%0'"
                                                                 : "attempt to divide by zero");
        }
    }
    const Value *method = binary_metamethod(thread, left, right, METAMETHOD_ADD + operation);
    if (!method) {
        message_bad_operands(thread, operation, left, right);
    }
    return push_call(thread, method, left, right);
}

Value *operator_equal(lua_State *thread, const Value *left, const Value *right, bool *result) {
    *result = values_raw_equal(left, right);
    if (*result || left->tag != right->tag ||
        (left->tag != TAG_TABLE && left->tag != TAG_USERDATA)) {
        return NULL;
    }
    const Value *method = binary_metamethod(thread, left, right, METAMETHOD_EQUAL);
    return method ? push_call(thread, method, left, right) : NULL;
}

bool values_order(const Value *left, const Value *right, bool or_equal, bool *result) {
    if (value_is_number(left) && value_is_number(right)) {
        *result = numbers_less(left, right, or_equal);
        return true;
    }
    if (value_is_string(left) && value_is_string(right)) {
        *result = string_compare(left->as.string, right->as.string) < (int)or_equal;
        return true;
    }
    return false;
}

Value *operator_less(lua_State *thread, const Value *left, const Value *right, bool or_equal,
                     bool *result) {
    if (values_order(left, right, or_equal, result)) {
        return NULL;
    }
    const Value *method =
        binary_metamethod(thread, left, right, or_equal ? METAMETHOD_LESS_EQUAL : METAMETHOD_LESS);
    *result = !method;
    if (method) {
        return push_call(thread, method, left, right);
    }
    /* As in Lua 5.3, and in Debian's 5.4: `a <= b` may be `not (b < a)`. */
    method = or_equal ? binary_metamethod(thread, right, left, METAMETHOD_LESS) : NULL;
    if (!method) {
        message_cannot_compare(thread, left, right);
    }
    return push_call(thread, method, right, left);
}

/* Most results are small, and then no number needs a string of its own. */
static bool join_in_buffer(lua_State *thread, Value *first, int count) {
    enum {
        CAPACITY = 256
    };
    char buffer[CAPACITY + NUMBER_TEXT_CAPACITY];
    size_t length = 0;
    for (const Value *piece = first; piece < first + count; piece++) {
        if (length + (value_is_string(piece) ? piece->as.string->length : 0) > CAPACITY) {
            return false;
        }
        if (value_is_string(piece)) {
            memcpy(buffer + length, piece->as.string->bytes, piece->as.string->length);
            length += piece->as.string->length;
        } else {
            length += value_format_number(piece, buffer + length);
        }
    }
    value_set_object(first, string_new(thread, buffer, length));
    return true;
}

void values_join(lua_State *thread, Value *first, int count) {
    if (join_in_buffer(thread, first, count)) {
        return;
    }
    size_t length = 0;
    for (Value *piece = first; piece < first + count; piece++) {
        value_coerce_to_string(thread, piece);
        if (piece->as.string->length > LUA_MAXINTEGER - length) {
            message_raise(thread, "string length overflow");
        }
        length += piece->as.string->length;
    }
    String *result = string_new_long(thread, length);
    char *end = result->bytes;
    for (const Value *piece = first; piece < first + count; piece++) {
        end = mempcpy(end, piece->as.string->bytes, piece->as.string->length);
    }
    value_set_object(first, result);
}

Value *operator_concatenate(lua_State *thread, Value *first) {
    Value *run = thread->top;
    while (run > first && value_is_text(run - 1)) {
        run--;
    }
    if (thread->top - run >= 2) {
        values_join(thread, run, (int)(thread->top - run));
        thread->top = run + 1;
    }
    if (thread->top - first < 2) {
        return NULL;
    }
    const Value *left = thread->top - 2;
    const Value *right = thread->top - 1;
    const Value *method = binary_metamethod(thread, left, right, METAMETHOD_CONCATENATE);
    if (!method) {
        message_wrong_type(thread, value_is_text(left) ? right : left, "concatenate");
    }
    return push_call(thread, method, left, right);
}

void operator_concatenate_accept(lua_State *thread) {
    thread->top -= 2;
    value_copy(thread->top - 1, thread->top + 1);
}

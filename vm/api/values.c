/* The C API: reading values from the stack, and pushing new ones. */
#include "api/index.h"
#include "debug/message.h"
#include "memory/collector.h"
#include "object/convert.h"
#include "object/format.h"
#include "object/table_size.h"
#include "object/userdata.h"

int lua_type(lua_State *state, int index) {
    const Value *value = index_value(state, index);
    return value == &state->global->none ? LUA_TNONE : value_type(value);
}

const char *lua_typename(lua_State *state, int type) {
    assert(type >= LUA_TNONE && type < LUA_NUMTYPES);
    static const char *const names[] = {"no value", "nil",   "boolean",  "userdata", "number",
                                        "string",   "table", "function", "userdata", "thread"};
    (void)state;
    return names[type + 1];
}

int lua_isnumber(lua_State *state, int index) {
    Number number;
    return value_coerce_to_number(index_value(state, index), &number);
}

int lua_isinteger(lua_State *state, int index) {
    return index_value(state, index)->tag == TAG_INTEGER;
}

int lua_isstring(lua_State *state, int index) {
    return value_is_text(index_value(state, index));
}

int lua_iscfunction(lua_State *state, int index) {
    return lua_tocfunction(state, index) != NULL;
}

int lua_isuserdata(lua_State *state, int index) {
    Tag tag = index_value(state, index)->tag;
    return tag == TAG_USERDATA || tag == TAG_LIGHT_USERDATA;
}

int lua_toboolean(lua_State *state, int index) {
    return !value_is_false(index_value(state, index));
}

static NEVER_INLINE bool coerce_to_float(const Value *value, double *result) {
    Number number;
    bool converted = value_coerce_to_number(value, &number);
    *result = converted ? number_to_float(number) : 0;
    return converted;
}

lua_Number lua_tonumberx(lua_State *state, int index, int *converted) {
    const Value *value = index_value(state, index);
    double result;
    bool succeeded = LIKELY(value_as_float(value, &result)) || coerce_to_float(value, &result);
    if (converted) {
        *converted = succeeded;
    }
    return result;
}

static NEVER_INLINE lua_Integer coerce_to_integer(const Value *value, int *converted) {
    Number number;
    int64_t result;
    bool succeeded = value_coerce_to_number(value, &number) && number_to_integer(number, &result);
    if (converted) {
        *converted = succeeded;
    }
    return succeeded ? result : 0;
}

lua_Integer lua_tointegerx(lua_State *state, int index, int *converted) {
    const Value *value = index_value(state, index);
    if (UNLIKELY(value->tag != TAG_INTEGER)) {
        return coerce_to_integer(value, converted);
    }
    if (converted) {
        *converted = 1;
    }
    return value->as.integer;
}

static NEVER_INLINE const String *coerce_to_string(lua_State *state, int index) {
    const Value *value = index_value(state, index);
    if (!value_is_number(value)) {
        return NULL;
    }
    Value string = value_of_object(value_number_to_string(state, value));
    index_store(state, index, &string);
    collector_check(state);
    return string.as.string;
}

const char *lua_tolstring(lua_State *state, int index, size_t *length) {
    const Value *value = index_value(state, index);
    const String *string =
        LIKELY(value_is_string(value)) ? value->as.string : coerce_to_string(state, index);
    if (length) {
        *length = string ? string->length : 0;
    }
    return string ? string->bytes : NULL;
}

lua_CFunction lua_tocfunction(lua_State *state, int index) {
    return value_c_function(index_value(state, index));
}

void *lua_touserdata(lua_State *state, int index) {
    const Value *value = index_value(state, index);
    if (value->tag == TAG_USERDATA) {
        return userdata_bytes(value->as.userdata);
    }
    return value->tag == TAG_LIGHT_USERDATA ? value->as.pointer : NULL;
}

lua_State *lua_tothread(lua_State *state, int index) {
    const Value *value = index_value(state, index);
    return value->tag == TAG_THREAD ? value->as.thread : NULL;
}

const void *lua_topointer(lua_State *state, int index) {
    const Value *value = index_value(state, index);
    if (value->tag == TAG_USERDATA) {
        return userdata_bytes(value->as.userdata);
    }
    return value->tag >= TAG_LIGHT_USERDATA ? value->as.pointer : NULL;
}

lua_Unsigned lua_rawlen(lua_State *state, int index) {
    const Value *value = index_value(state, index);
    if (value->tag == TAG_TABLE) {
        return table_length(state->global, value->as.table);
    }
    if (value->tag == TAG_USERDATA) {
        return value->as.userdata->size;
    }
    return value_is_string(value) ? value->as.string->length : 0;
}

void lua_pushnil(lua_State *state) {
    value_set_nil(state->top++);
}

void lua_pushboolean(lua_State *state, int boolean) {
    value_set_boolean(state->top++, boolean != 0);
}

void lua_pushnumber(lua_State *state, lua_Number number) {
    value_set_float(state->top++, number);
}

void lua_pushinteger(lua_State *state, lua_Integer integer) {
    value_set_integer(state->top++, integer);
}

void lua_pushlightuserdata(lua_State *state, void *pointer) {
    stack_push(state, &(Value){.as.pointer = pointer, .tag = TAG_LIGHT_USERDATA});
}

int lua_pushthread(lua_State *state) {
    stack_push_object(state, state);
    return state == state->global->main_thread;
}

/* Only once a new object is on the stack may the collector run. */
ALWAYS_INLINE void push_new(lua_State *state, void *object) {
    stack_push_object(state, object);
    collector_check(state);
}

const char *lua_pushlstring(lua_State *state, const char *bytes, size_t length) {
    String *string = string_new(state, length ? bytes : "", length);
    push_new(state, string);
    return string->bytes;
}

const char *lua_pushstring(lua_State *state, const char *text) {
    if (!text) {
        lua_pushnil(state);
        return NULL;
    }
    String *string = string_from_name(state, text);
    push_new(state, string);
    return string->bytes;
}

const char *lua_pushvfstring(lua_State *state, const char *format, va_list arguments) {
    const char *text = format_push_list(state, format, arguments);
    collector_check(state);
    return text;
}

const char *lua_pushfstring(lua_State *state, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = lua_pushvfstring(state, format, arguments);
    va_end(arguments);
    return text;
}

void lua_pushcclosure(lua_State *state, lua_CFunction function, int upvalue_count) {
    assert(upvalue_count <= lua_gettop(state));
    if (upvalue_count == 0) {
        stack_push(state, &(Value){.as.function = function, .tag = TAG_LIGHT_FUNCTION});
        return;
    }
    CClosure *closure = closure_new_c(state, function, upvalue_count);
    state->top -= upvalue_count;
    for (int index = 0; index < upvalue_count; index++) {
        value_copy(&closure->upvalues[index], &state->top[index]);
    }
    push_new(state, closure);
}

void lua_createtable(lua_State *state, int array_size, int record_size) {
    lua_pushnil(state);
    table_new(state, state->top - 1, array_size > 0 ? (size_t)array_size : 0,
              record_size > 0 ? (size_t)record_size : 0);
    collector_check(state);
}

void *lua_newuserdatauv(lua_State *state, size_t size, int user_value_count) {
    assert(user_value_count >= 0 && user_value_count <= UINT16_MAX);
    size_t header = sizeof(Userdata) + (size_t)user_value_count * sizeof(Value);
    if (size > LUA_MAXINTEGER - header - sizeof(SeparateObject)) {
        message_raise(state, "memory allocation error: block too big");
    }
    static_assert(sizeof(Userdata) % OBJECT_ALIGNMENT == 0, "the host's bytes would be misaligned");
    Userdata *userdata = heap_new_object(state, TAG_USERDATA, heap_aligned_size(header + size));
    userdata->value_count = (uint16_t)user_value_count;
    userdata->metatable = NULL;
    userdata->size = size;
    for (int index = 0; index < user_value_count; index++) {
        value_set_nil(&userdata->values[index]);
    }
    push_new(state, userdata);
    return userdata_bytes(userdata);
}

size_t lua_stringtonumber(lua_State *state, const char *text) {
    Number number;
    size_t size = number_parse(text, &number);
    if (size > 0) {
        value_set_number(state->top++, number);
    }
    return size;
}

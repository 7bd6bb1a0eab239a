/* The C API: tables, metatables and user values. */
#include "api/index.h"
#include "debug/message.h"
#include "execute/call.h"
#include "execute/operator.h"
#include "object/metatable.h"

ALWAYS_INLINE int push_found(lua_State *state, const Value *found) {
    stack_push(state, found);
    return value_type(found);
}

ALWAYS_INLINE Table *table_at(const lua_State *state, int index) {
    const Value *value = index_value(state, index);
    assert(value->tag == TAG_TABLE);
    return value->as.table;
}

ALWAYS_INLINE Value pointer_key(const void *pointer) {
    return (Value){.as.pointer = (void *)pointer, .tag = TAG_LIGHT_USERDATA};
}

static const Value *globals(const lua_State *state) {
    Value key = value_of_integer(LUA_RIDX_GLOBALS);
    return table_get(state->global->registry.as.table, &key);
}

/* Replaces the key on top with its value. */
static NEVER_INLINE int get_with_metamethods(lua_State *state, const Value *object) {
    Value *call = operator_get(state, object, state->top - 1, state->top - 1);
    if (call) {
        call_without_yield(state, call, 1);
        lua_replace(state, -2);
    }
    return value_type(state->top - 1);
}

/* `key` need not be reachable. */
ALWAYS_INLINE int get(lua_State *state, const Value *object, Value key) {
    if (LIKELY(object->tag == TAG_TABLE)) {
        const Value *found = table_read(state->global, object->as.table, &key);
        if (LIKELY(!value_is_nil(found) || !object->as.table->metatable)) {
            return push_found(state, found);
        }
    }
    stack_push(state, &key);
    return get_with_metamethods(state, object);
}

int lua_getglobal(lua_State *state, const char *name) {
    return get(state, globals(state), value_of_object(string_from_name(state, name)));
}

int lua_gettable(lua_State *state, int index) {
    const Value *object = index_value(state, index);
    return object == state->top - 1 ? get_with_metamethods(state, object)
                                    : get(state, object, *--state->top);
}

int lua_getfield(lua_State *state, int index, const char *key) {
    return get(state, index_value(state, index), value_of_object(string_from_name(state, key)));
}

int lua_geti(lua_State *state, int index, lua_Integer key) {
    return get(state, index_value(state, index), value_of_integer(key));
}

int lua_rawget(lua_State *state, int index) {
    Table *table = table_at(state, index);
    return push_found(state, table_read(state->global, table, --state->top));
}

int lua_rawgeti(lua_State *state, int index, lua_Integer key) {
    Value whole_key = value_of_integer(key);
    return push_found(state, table_read(state->global, table_at(state, index), &whole_key));
}

int lua_rawgetp(lua_State *state, int index, const void *key) {
    Value whole_key = pointer_key(key);
    return push_found(state, table_get(table_at(state, index), &whole_key));
}

int lua_next(lua_State *state, int index) {
    assert(lua_gettop(state) >= 1);
    const Table *table = table_at(state, index);
    size_t *position = &state->global->traversal;
    if (UNLIKELY(!table_resume_after(table, state->top - 1, position))) {
        message_raise(state, "invalid key to 'next'");
    }
    *position = table_next(table, *position, state->top - 1);
    bool found = *position != 0;
    state->top += found ? 1 : -1;
    return found;
}

/* Then pops `count` values, which the key and the value are among if they are collectable. */
ALWAYS_INLINE void set(lua_State *state, const Value *object, const Value *key, const Value *value,
                       int count) {
    assert(count <= lua_gettop(state));
    if (LIKELY(object->tag == TAG_TABLE && !object->as.table->metatable)) {
        table_set(state, object->as.table, key, value);
    } else {
        api_call_metamethod(state, operator_set(state, object, key, value), 0);
    }
    state->top -= count;
}

static void set_named(lua_State *state, const Value *object, const char *name) {
    stack_push_object(state, string_from_name(state, name));
    set(state, object, state->top - 1, state->top - 2, 2);
}

void lua_setglobal(lua_State *state, const char *name) {
    set_named(state, globals(state), name);
}

void lua_settable(lua_State *state, int index) {
    set(state, index_value(state, index), state->top - 2, state->top - 1, 2);
}

void lua_setfield(lua_State *state, int index, const char *key) {
    set_named(state, index_value(state, index), key);
}

void lua_seti(lua_State *state, int index, lua_Integer key) {
    Value whole_key = value_of_integer(key);
    set(state, index_value(state, index), &whole_key, state->top - 1, 1);
}

void lua_rawset(lua_State *state, int index) {
    assert(lua_gettop(state) >= 2);
    table_set(state, table_at(state, index), state->top - 2, state->top - 1);
    state->top -= 2;
}

void lua_rawseti(lua_State *state, int index, lua_Integer key) {
    assert(lua_gettop(state) >= 1);
    Value whole_key = value_of_integer(key);
    table_set(state, table_at(state, index), &whole_key, state->top - 1);
    state->top--;
}

void lua_rawsetp(lua_State *state, int index, const void *key) {
    assert(lua_gettop(state) >= 1);
    Value whole_key = pointer_key(key);
    table_set(state, table_at(state, index), &whole_key, state->top - 1);
    state->top--;
}

int lua_getmetatable(lua_State *state, int index) {
    Table *metatable = value_metatable(state->global, index_value(state, index));
    if (metatable) {
        stack_push_object(state, metatable);
    }
    return metatable != NULL;
}

int lua_setmetatable(lua_State *state, int index) {
    const Value *metatable = state->top - 1;
    assert(value_is_nil(metatable) || metatable->tag == TAG_TABLE);
    value_set_metatable(state, index_value(state, index),
                        value_is_nil(metatable) ? NULL : metatable->as.table);
    state->top--;
    return 1;
}

static Value *find_user_value(Userdata *userdata, int number) {
    assert(userdata->header.tag == TAG_USERDATA);
    return number >= 1 && number <= userdata->value_count ? &userdata->values[number - 1] : NULL;
}

int lua_getiuservalue(lua_State *state, int index, int number) {
    const Value *slot = find_user_value(index_value(state, index)->as.userdata, number);
    int type = push_found(state, slot ? slot : &table_absent);
    return slot ? type : LUA_TNONE;
}

int lua_setiuservalue(lua_State *state, int index, int number) {
    Userdata *userdata = index_value(state, index)->as.userdata;
    Value *slot = find_user_value(userdata, number);
    if (slot) {
        store_value(state, &userdata->header, slot, state->top - 1);
    }
    state->top--;
    return slot != NULL;
}

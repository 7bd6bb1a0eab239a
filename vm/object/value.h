/* Values, and the header that every collectable object starts with.
 *
 * Like every private header of the VM, this one is for the OS thread that is running the state.
 */
#ifndef MOONSTEP_OBJECT_VALUE_H
#define MOONSTEP_OBJECT_VALUE_H

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "lua.h"

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ASSUME(condition) ((condition) ? (void)0 : __builtin_unreachable())
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))
#define NORETURN __attribute__((noreturn, cold))

/* The order makes the common questions one comparison each: false values come first, numbers and
 * strings are adjacent pairs, and everything from TAG_SHORT_STRING on is collectable. */
typedef enum Tag {
    TAG_NIL,
    TAG_FALSE,
    TAG_TRUE,
    TAG_INTEGER,
    TAG_FLOAT,
    TAG_LIGHT_USERDATA,
    TAG_LIGHT_FUNCTION,
    TAG_DEAD_KEY, /* A removed table key, whose object may be gone. Only its address is compared. */
    TAG_SHORT_STRING,
    TAG_LONG_STRING,
    TAG_TABLE,
    TAG_LUA_CLOSURE,
    TAG_C_CLOSURE,
    TAG_USERDATA,
    TAG_THREAD,
    TAG_UPVALUE,
    TAG_PROTOTYPE,
} Tag;

typedef struct Object {
    uint8_t tag;
    uint8_t marks;
    uint8_t era; /* With MARK_GHOST: when it died. */
} Object;

/* An object with neither a white nor the black mark is gray: reached, but not yet scanned. The two
 * whites take turns to mean "dead", so that objects made during a sweep are not swept. */
enum {
    MARK_WHITE_EVEN = 1 << 0,
    MARK_WHITE_ODD = 1 << 1,
    MARK_BLACK = 1 << 2,
    MARK_FINALIZABLE = 1 << 3, /* It is on one of the finalizer lists. */
    MARK_OBSERVED = 1 << 4,    /* A debugger wants to hear of stores to it. */
    MARK_PRIVATE = 1 << 5,     /* A debugger made it, and the program has not changed it. */
    MARK_EXEMPT = 1 << 6,      /* It is never recorded. */
    MARK_GHOST = 1 << 7,       /* It is dead, and stays for the history. */
    MARK_WHITE = MARK_WHITE_EVEN | MARK_WHITE_ODD,
    MARK_COLOR = MARK_WHITE | MARK_BLACK,
};

typedef struct String String;
typedef struct Table Table;
typedef struct LuaClosure LuaClosure;
typedef struct CClosure CClosure;
typedef struct Userdata Userdata;
typedef struct Upvalue Upvalue;
typedef struct Prototype Prototype;
typedef struct Operation Operation;
typedef struct Global Global;

typedef union Payload {
    int64_t integer;
    lua_Number number;
    void *pointer;
    lua_CFunction function;
    Object *object;
    String *string;
    Table *table;
    LuaClosure *lua_closure;
    CClosure *c_closure;
    Userdata *userdata;
    lua_State *thread;
} Payload;

/* `key_tag` and `link` fill what would be padding, and belong to the slot, not to the value in it:
 * table nodes and to-be-closed stack slots use them. So copy with value_copy, never with `=`.
 * Invariant: a collectable value has the tag of its object. */
typedef struct Value {
    Payload as;
    uint8_t tag;
    uint8_t key_tag;
    int32_t link;
} Value;

ALWAYS_INLINE void value_copy(Value *to, const Value *from) {
    uint8_t tag = from->tag;
    to->as = from->as;
    to->tag = tag;
}

ALWAYS_INLINE void value_swap(Value *left, Value *right) {
    Value saved = *left;
    value_copy(left, right);
    value_copy(right, &saved);
}

ALWAYS_INLINE void value_set_nil(Value *value) {
    value->tag = TAG_NIL;
}

ALWAYS_INLINE void value_set_boolean(Value *value, bool truth) {
    value->tag = TAG_FALSE + truth;
}

ALWAYS_INLINE void value_set_integer(Value *value, lua_Integer integer) {
    value->as.integer = integer;
    value->tag = TAG_INTEGER;
}

ALWAYS_INLINE void value_set_float(Value *value, lua_Number number) {
    value->as.number = number;
    value->tag = TAG_FLOAT;
}

ALWAYS_INLINE void value_set_object(Value *value, void *object) {
    uint8_t tag = ((Object *)object)->tag;
    value->as.object = object;
    value->tag = tag;
}

/* Leaves unset what belongs to a slot, so that compilers can keep the result in registers. */
ALWAYS_INLINE Value value_from_parts(Payload payload, uint8_t tag) {
    Value value;
    value.as = payload;
    value.tag = tag;
    return value;
}

ALWAYS_INLINE Value value_of(const Value *slot) {
    return value_from_parts(slot->as, slot->tag);
}

ALWAYS_INLINE Value value_of_integer(lua_Integer integer) {
    return (Value){.as.integer = integer, .tag = TAG_INTEGER};
}

ALWAYS_INLINE Value value_of_object(void *object) {
    return (Value){.as.object = object, .tag = ((Object *)object)->tag};
}

ALWAYS_INLINE bool value_is_nil(const Value *value) {
    return value->tag == TAG_NIL;
}

ALWAYS_INLINE bool value_is_false(const Value *value) {
    return value->tag <= TAG_FALSE;
}

ALWAYS_INLINE bool value_is_number(const Value *value) {
    return value->tag == TAG_INTEGER || value->tag == TAG_FLOAT;
}

ALWAYS_INLINE bool value_is_string(const Value *value) {
    return value->tag == TAG_SHORT_STRING || value->tag == TAG_LONG_STRING;
}

ALWAYS_INLINE bool value_is_function(const Value *value) {
    return value->tag == TAG_LUA_CLOSURE || value->tag == TAG_LIGHT_FUNCTION ||
           value->tag == TAG_C_CLOSURE;
}

ALWAYS_INLINE bool value_is_collectable(const Value *value) {
    return value->tag >= TAG_SHORT_STRING;
}

/* Reads either kind of number as a float, or says that the value is not a number. */
ALWAYS_INLINE bool value_as_float(const Value *value, lua_Number *number) {
    if (LIKELY(value->tag == TAG_FLOAT)) {
        *number = value->as.number;
        return true;
    }
    if (value->tag == TAG_INTEGER) {
        *number = (lua_Number)value->as.integer;
        return true;
    }
    return false;
}

/* The type as the C API numbers it. */
ALWAYS_INLINE int value_type(const Value *value) {
    assert(value->tag <= TAG_THREAD && value->tag != TAG_DEAD_KEY);
    static const int8_t types[] = {
        [TAG_NIL] = LUA_TNIL,
        [TAG_FALSE] = LUA_TBOOLEAN,
        [TAG_TRUE] = LUA_TBOOLEAN,
        [TAG_INTEGER] = LUA_TNUMBER,
        [TAG_FLOAT] = LUA_TNUMBER,
        [TAG_LIGHT_USERDATA] = LUA_TLIGHTUSERDATA,
        [TAG_LIGHT_FUNCTION] = LUA_TFUNCTION,
        [TAG_SHORT_STRING] = LUA_TSTRING,
        [TAG_LONG_STRING] = LUA_TSTRING,
        [TAG_TABLE] = LUA_TTABLE,
        [TAG_LUA_CLOSURE] = LUA_TFUNCTION,
        [TAG_C_CLOSURE] = LUA_TFUNCTION,
        [TAG_USERDATA] = LUA_TUSERDATA,
        [TAG_THREAD] = LUA_TTHREAD,
    };
    return types[value->tag];
}

ALWAYS_INLINE bool object_is_white(const Object *object) {
    return object->marks & MARK_WHITE;
}

ALWAYS_INLINE bool value_is_white(const Value *value) {
    return value_is_collectable(value) && object_is_white(value->as.object);
}

/* The start of every object that refers to others, and so may wait on a gray list. */
#define CONTAINER_LINK_OFFSET 8

ALWAYS_INLINE Object **object_gray_link(Object *object) {
    return (Object **)((char *)object + CONTAINER_LINK_OFFSET);
}

#endif

/* Lua's conversions between numbers and strings. */
#ifndef MOONSTEP_OBJECT_CONVERT_H
#define MOONSTEP_OBJECT_CONVERT_H

#include "number/text.h"
#include "object/string.h"

/* The value must be a number. */
ALWAYS_INLINE Number value_number(const Value *value) {
    return (Number){.is_float = value->tag == TAG_FLOAT, .integer = value->as.integer};
}

ALWAYS_INLINE void value_set_number(Value *value, Number number) {
    value->as.integer = number.integer;
    value->tag = number.is_float ? TAG_FLOAT : TAG_INTEGER;
}

ALWAYS_INLINE bool value_is_text(const Value *value) {
    return value_is_string(value) || value_is_number(value);
}

/* A number, or a string that spells one. */
static inline bool value_coerce_to_number(const Value *value, Number *number) {
    if (value_is_number(value)) {
        *number = value_number(value);
        return true;
    }
    return value_is_string(value) &&
           number_parse(value->as.string->bytes, number) == value->as.string->length + 1;
}

static inline size_t value_format_number(const Value *value, char text[NUMBER_TEXT_CAPACITY]) {
    return value->tag == TAG_INTEGER ? number_format_integer(value->as.integer, text)
                                     : number_format_float(value->as.number, text);
}

static inline String *value_number_to_string(lua_State *thread, const Value *value) {
    char text[NUMBER_TEXT_CAPACITY];
    size_t length = value_format_number(value, text);
    return string_new(thread, text, length);
}

/* Turns a number in a stack slot into its string. */
static inline void value_coerce_to_string(lua_State *thread, Value *slot) {
    if (value_is_number(slot)) {
        value_set_object(slot, value_number_to_string(thread, slot));
    }
}

#endif

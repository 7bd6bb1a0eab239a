/* Strings. Short ones are interned, so that equal ones are the same object. */
#ifndef MOONSTEP_OBJECT_STRING_H
#define MOONSTEP_OBJECT_STRING_H

#include <string.h>

#include "number/bytes.h"
#include "object/state.h"

/* The bytecode format uses the same bound. */
enum {
    SHORT_STRING_LIMIT = 40
};

/* Invariant: a string is short, and so interned, exactly if it is within SHORT_STRING_LIMIT. */
struct String {
    Object header;
    uint32_t hash; /* A long string holds the seed here until it is first used as a key. */
    size_t length;
    char bytes[]; /* With a NUL after them. */
};

String *string_new(lua_State *thread, const char *bytes, size_t length);

/* For C strings that are likely to come again from the same address, such as field names. */
String *string_from_name(lua_State *thread, const char *text);

/* A long string whose bytes the caller fills in. */
String *string_new_long(lua_State *thread, size_t length);

uint32_t string_hash_long(String *string);

ALWAYS_INLINE bool string_bytes_equal(const String *left, const String *right) {
    return left == right ||
           (left->length == right->length && memcmp(left->bytes, right->bytes, left->length) == 0);
}

/* The order of the current locale: negative, zero or positive. */
int string_compare(const String *left, const String *right);

/* The set of short strings, for the state and the collector. */
void string_create_set(lua_State *thread);
void string_free_set(Global *global);
void string_shrink_set(Global *global);
void string_forget(Global *global, String *string);
void string_clear_cache(Global *global);

#endif

/* One conversion of string.format, and the code that writes numbers by it.
 * Only the OS thread that is running the state may call these.
 */
#ifndef MOONSTEP_LIBRARY_STRING_FORMAT_H
#define MOONSTEP_LIBRARY_STRING_FORMAT_H

#include <stddef.h>

#include "lauxlib.h"

enum {
    FLAG_LEFT = 1 << 0,      /* - */
    FLAG_PLUS = 1 << 1,      /* + */
    FLAG_SPACE = 1 << 2,     /* (a space) */
    FLAG_ALTERNATE = 1 << 3, /* # */
    FLAG_ZERO = 1 << 4,      /* 0 */
    FLAG_PRECISION = 1 << 5, /* . */
};

/* The most bytes from a '%' to its letter, both included, as in Lua 5.4. */
enum {
    LONGEST_CONVERSION = 22
};

typedef struct Conversion {
    const char *text; /* From the '%' on. */
    size_t length;
    char letter;
    unsigned flags;
    size_t width; /* Both have at most two digits. */
    size_t precision;
} Conversion;

/* Adds `prefix` and `body`, padded to the conversion's width. */
void format_add_padded(luaL_Buffer *result, const Conversion *conversion, const char *prefix,
                       const char *body, size_t length);

void format_add_integer(luaL_Buffer *result, const Conversion *conversion, lua_Integer integer);
void format_add_float(luaL_Buffer *result, const Conversion *conversion, lua_Number number);

#endif

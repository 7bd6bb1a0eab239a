/* Reads from source text which locals are in scope at a line.
 *
 * Lua keeps no record of a local that a function does not capture, nor of a compile-time constant.
 * Only the source can tell such a name from a global that is nil. Any thread may call this.
 */
#ifndef MOONSTEP_EVALUATE_DECLARATIONS_H
#define MOONSTEP_EVALUATE_DECLARATIONS_H

#include <stdbool.h>
#include <stddef.h>

typedef enum Declaration {
    DECLARATION_UNKNOWN, /* The source cannot be read. */
    DECLARATION_NONE,
    DECLARATION_LOCAL,
} Declaration;

/* Whether a local called `name` is in scope as `line` begins. `chunk_name` is lua_Debug's source.
 */
Declaration declarations_find(const char *chunk_name, int line, const char *name);

bool declarations_in_text(const char *text, size_t length, int line, const char *name);

#endif

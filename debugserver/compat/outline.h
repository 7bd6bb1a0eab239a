/* The lines that have code, in a function and in all those inside it, on a stock Lua.
 *
 * The debug API gives them only for functions that exist as values, which inner ones do not until
 * their definitions have run. lua_dump has them all, in a format that is fixed for each version.
 */
#ifndef MOONSTEP_COMPAT_OUTLINE_H
#define MOONSTEP_COMPAT_OUTLINE_H

#include "compat/compat.h"
#include "text/text.h"

typedef struct Outline {
    int first_line;
    int last_line;
    const int *lines; /* One for each instruction: in no order, and none when stripped. */
    size_t line_count;
} Outline;

/* Appends the dump of the Lua function on top of the stack. Needs three free slots, and does not
 * raise. */
bool outline_dump(lua_State *thread, Text *dump);

/* Visits each function of a dump, inner ones first. False if it is not of the expected format. */
bool outline_read(const Text *dump, void (*visit)(void *context, const Outline *outline),
                  void *context);

#endif

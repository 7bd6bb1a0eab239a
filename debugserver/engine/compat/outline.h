/* The lines that have code, and the upvalues, in a function and in all those inside it.
 *
 * The debug API gives them only for functions that exist as values, which inner ones do not until
 * their definitions have run. lua_dump has them all, in a format that is fixed for each version.
 */
#ifndef MOONSTEP_ENGINE_COMPAT_OUTLINE_H
#define MOONSTEP_ENGINE_COMPAT_OUTLINE_H

#include <stdint.h>

#include "engine/compat/compat.h"
#include "text/text.h"

typedef struct OutlineLocal {
    const char *name;   /* Only for Lua 5.1, and otherwise NULL. */
    uint64_t name_hash; /* By hash_bytes. */
    size_t start;       /* The instructions at which its scope starts, and before which it ends. */
    size_t end;
} OutlineLocal;

typedef struct Outline {
    int first_line;
    int last_line;
    const int *lines; /* One for each instruction, in their order, and none when stripped. */
    size_t line_count;
    const unsigned char *instructions; /* Four bytes each, and not aligned. */
    size_t instruction_count;
    const uint64_t *upvalues; /* The names, by hash_bytes. */
    size_t upvalue_count;
    const OutlineLocal *locals;
    size_t local_count;
    uint64_t hash;      /* Of its own instructions, constants and names, but not of its lines. */
    size_t child_count; /* They are the last so many to have been visited without a parent. */
} Outline;

/* An outline leaves out the line of the instruction that starts a vararg function. */
static inline int outline_line(const Outline *outline, size_t position) {
    size_t skipped = outline->instruction_count - outline->line_count;
    return position < skipped ? 0 : outline->lines[position - skipped];
}

/* The version in the header of a dump of LuaJIT's, or 0 for any other. */
int outline_luajit_version(const Text *dump);

/* Appends the dump of the Lua function on top of the stack. Needs three free slots, and does not
 * raise. */
bool outline_dump(lua_State *thread, Text *dump);

/* Visits each function of a dump, inner ones first. False if it is not of the expected format. */
bool outline_read(const Text *dump, void (*visit)(void *context, const Outline *outline),
                  void *context);

#endif

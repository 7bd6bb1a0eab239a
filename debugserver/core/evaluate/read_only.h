/* Runs the program's Lua code for a preview or a hover, and ends it before it can change anything.
 *
 * The code may change only the tables and upvalues that it has made itself, and may call only Lua
 * functions and the library functions of harmless.h. Nothing has to be undone, so nothing is left
 * behind: not even a table's order of keys changes.
 *
 * Only the OS thread that is running the state may call this, in protected mode.
 */
#ifndef MOONSTEP_CORE_EVALUATE_READ_ONLY_H
#define MOONSTEP_CORE_EVALUATE_READ_ONLY_H

#include "engine/compat/compat.h"
#include "engine/engine.h"

typedef struct ReadOnlyRun {
    long instructions_left;
    int milliseconds;
    lua_CFunction trusted; /* One more C function that it may call, or NULL. */
    bool is_expression;    /* The function is the user's text, and not the program's. */
    bool is_asked;         /* It runs however much garbage earlier runs have left. */
    const char *refusal;   /* Why it was ended, or NULL. */
} ReadOnlyRun;

/* lua_pcall for all results, on the state's spare coroutine. */
int read_only_call(Engine *engine, lua_State *thread, int argument_count, ReadOnlyRun *run);

#endif

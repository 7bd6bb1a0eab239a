/* Runs the program's or the user's Lua code so that it cannot hang the debugger.
 *
 * Only the OS thread that is running the state may call these.
 */
#ifndef MOONSTEP_EVALUATE_BUDGET_H
#define MOONSTEP_EVALUATE_BUDGET_H

#include <stdint.h>

#include "session/target.h"

/* A limit of 0 is no limit. */
typedef struct Budget {
    long instructions;
    int milliseconds;
    const Target *target; /* Its request can be cancelled. May be NULL. */

    /* When set, the code may call only this and library functions that change nothing. */
    lua_CFunction only_callee;

    /* Progress, from 0. */
    long spent;
    uint64_t started;
    bool entered;
    const char *exhausted; /* Why the code was stopped. */
} Budget;

/* lua_pcall for all results. `thread` is a spare coroutine, since hooks do not nest in one. */
int budget_call(lua_State *thread, int argument_count, Budget *budget);

/* Whether a hook is the one that watches budgets. A coroutine made under a budget inherits it. */
bool budget_owns_hook(lua_Hook hook);

/* The state's spare coroutine for code that runs outside a request, or NULL when memory is short.
 * Does not raise, and needs two free slots. */
lua_State *budget_spare_thread(lua_State *thread);

/* Whether the text asks about the coroutine that runs it, and has no loop of its own. Such text
 * gives the right answer only on the program's coroutine, where no budget can watch it. */
bool budget_needs_own_thread(const char *text);

#endif

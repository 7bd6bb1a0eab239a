/* Runs the user's or the program's Lua code so that it cannot hang the program.
 *
 * The code reads no clock. A timer on the network thread notices a run that has lasted too long,
 * and the engine then raises an error in it, as it does when the client cancels or leaves.
 *
 * Only the OS thread that is running the state may call these.
 */
#ifndef MOONSTEP_EVALUATE_BUDGET_H
#define MOONSTEP_EVALUATE_BUDGET_H

#include <stdatomic.h>

#include "engine/engine.h"

typedef struct Target Target;

/* One for each state. Runs do not nest. */
typedef struct Budget {
    atomic_uint run;         /* Rises as each run begins and ends, so it is odd during one. */
    atomic_uint expired_run; /* The last run that took too long. */
    atomic_int milliseconds; /* Of the current run, or 0 for no limit. */
    atomic_bool has_timer;

    /* These belong to the timer. */
    unsigned seen_run;
    int seen_milliseconds;
} Budget;

/* lua_pcall for all results, on the state's spare coroutine. The code itself runs on the coroutine
 * that the program was running, since hosts keep their context there. A limit of 0 is no limit. */
int budget_call(Target *target, int argument_count, int milliseconds);

/* lua_pcall for one result, for a function of one expression that is on the stack of any coroutine.
 * It is the cheapest way to run code. */
int budget_call_expression(Target *target, lua_State *thread, int argument_count, int milliseconds);

/* Why the code that is running under a budget must end, or NULL. */
const char *budget_interruption(const Target *target);

/* Whether the last run was ended for taking too long. */
bool budget_has_expired(const Budget *budget);

#endif

/* Runs the user's or the program's Lua code so that it cannot hang the program.
 *
 * The code reads no clock. A timer on another thread notices a run that has lasted too long,
 * and the engine then raises an error in it, as it does when the client cancels or leaves. If the
 * code is blocked in a system call, the timer ends that too.
 *
 * Only the OS thread that is running the state may call these, unless a comment says otherwise.
 */
#ifndef MOONSTEP_CORE_EVALUATE_BUDGET_H
#define MOONSTEP_CORE_EVALUATE_BUDGET_H

#include <stdatomic.h>

#include "core/common/debuggee.h"
#include "platform/blocking.h"

enum {
    BUDGET_TICK_MILLISECONDS = 100,
};

typedef enum Unblocking {
    UNBLOCKING_NONE,
    UNBLOCKING_ANNOUNCED, /* The timer may interrupt a system call from its next tick on. */
    UNBLOCKING_UNDER_WAY, /* The run may not end meanwhile, or the program's call could be hit. */
} Unblocking;

/* Invariant: runs do not nest. */
typedef struct Budget {
    const Debuggee *debuggee;
    lua_State *event_thread; /* The coroutine of the event that is being handled. */
    int event_errno;         /* What the program had then, and its code must see. */
    atomic_uint run;         /* Rises as each run begins and ends, so it is odd during one. */
    atomic_uint expired_run; /* The last run that took too long. */
    atomic_int milliseconds; /* Of the current run, or 0 for no limit. */
    atomic_bool has_timer;
    atomic_bool is_unattended; /* The current run is no client's. */
    _Atomic Unblocking unblocking;

    /* These belong to the timer. */
    atomic_bool is_timer_ending;
    unsigned seen_run;
    int seen_milliseconds;

    BlockingWork work; /* Of the current run. */
} Budget;

/* lua_pcall for all results, on the state's spare coroutine. The code itself runs on the coroutine
 * that the program was running, since hosts keep their context there. A limit of 0 is no limit. */
int budget_call(Budget *budget, int argument_count, int milliseconds);

/* The same for code that no client is waiting for. Only its time limit ends it, and it fails if
 * there is no timer. */
int budget_call_unattended(Budget *budget, int argument_count, int milliseconds);

/* lua_pcall for one result, for a function of one expression that is on the stack of any coroutine.
 * It is the cheapest way to run code. */
int budget_call_expression(Budget *budget, lua_State *thread, int argument_count, int milliseconds);

static inline bool budget_is_running(const Budget *budget) {
    return budget->run % 2 == 1;
}

/* Why the code that is running under the budget must end, or NULL. */
const char *budget_interruption(const Budget *budget);

/* Whether the last run was ended for taking too long. */
bool budget_has_expired(const Budget *budget);

/* For the timer's thread. Gives whether to call it again after BUDGET_TICK_MILLISECONDS. */
bool budget_tick(Budget *budget);

/* For any thread: the timer will not tick again, as in a forked child. */
static inline void budget_lose_timer(Budget *budget) {
    budget->is_timer_ending = false;
    budget->has_timer = false;
}

#endif

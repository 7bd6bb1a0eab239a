/* What running Lua code for the user needs, in one state. For the OS thread that is running it. */
#ifndef MOONSTEP_CORE_EVALUATE_EVALUATOR_H
#define MOONSTEP_CORE_EVALUATE_EVALUATOR_H

#include "core/evaluate/budget.h"
#include "core/stack/stack.h"
#include "text/legacy.h"

typedef struct Evaluator {
    const Debuggee *debuggee;
    const Stack *stack;
    Budget budget;
    bool shows_raw_values; /* No metamethod may run to show a value. */
    Encoding encoding;     /* Of the program's strings. */
    bool is_attached;
    bool has_console_locals;
    bool has_waiting_finalizer;
    int expired_finalizers; /* Since a function was last typed. */
    double host_wait_time;  /* In milliseconds, or 0: see guard_notice_host_wait. */
    unsigned change_count;  /* Rises after any code that may have changed the program. */
    Text message;           /* It is kept here, so that raising it leaks nothing. */
} Evaluator;

#endif

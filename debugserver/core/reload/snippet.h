/* A stock Lua makes a closure only by running the code around it. A snippet is a chunk that has one
 * function of the new text on its true lines, and does nothing but return a closure of it. */
#ifndef MOONSTEP_CORE_RELOAD_SNIPPET_H
#define MOONSTEP_CORE_RELOAD_SNIPPET_H

#include "core/reload/plan.h"

/* Whether a variable is reached through the closure's environment; see proxy.h. */
static inline bool snippet_uses_proxy(const Plan *plan, int variable) {
    return !compat_can_join_upvalues(plan->thread) && plan_variable(plan, variable)->is_assigned;
}

/* Writes the snippet in the plan's scratch text. */
void snippet_write(Plan *plan, int function);

#endif

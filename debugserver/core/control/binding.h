/* The breakpoints as one state has armed them: where each lands, and whether it fires.
 *
 * Only the OS thread that is running the state may call these.
 */
#ifndef MOONSTEP_CORE_CONTROL_BINDING_H
#define MOONSTEP_CORE_CONTROL_BINDING_H

#include "core/evaluate/condition.h"

typedef struct Binding {
    Breakpoint *breakpoint;
    Condition *condition;
    Condition *log_message;
    bool has_failed;  /* Its condition has raised an error, which the client was told once. */
    bool is_watching; /* It is a data breakpoint whose place has been looked up. */
    bool is_leaving;
} Binding;

/* Invariants:
 * - `all` is in order of rising id, and holds no breakpoint that has a refusal.
 * - A Code is in `trapped`, once, just when it has traps. Each trap's binding is in `all`.
 */
typedef struct Bindings {
    const Debuggee *debuggee;
    Evaluator *evaluator;
    ARRAY(Binding *) all;
    ARRAY(Code *) trapped;
    bool is_travelling; /* From one stop to the next, through the history. */
    bool has_lost_hook; /* Since there last were none, so that none can be called verified. */
    bool is_checking;   /* Traps are being tried, so a condition that loads code must leave them. */
    bool has_old_lines; /* Some are in code whose lines have moved since they were placed. */
    unsigned long replacements; /* sources_count_replacements, when that was last looked for. */
    unsigned filters;           /* A bit for the FilterId of each that is an error filter. */
} Bindings;

/* Arms those of `wanted` that are new, or all if `rebinding`, and disarms those that have gone. */
void bindings_update(Bindings *bindings, const BreakpointList *wanted, bool rebinding);

/* For a unit that is new, or has more functions than before. */
void bindings_place_in_unit(Bindings *bindings, Unit *unit);

/* Places the breakpoints of superseded code again, if that is due. */
void bindings_follow_lines(Bindings *bindings);

/* Take every trap away while the code changes, and place them all again. */
void bindings_lift(Bindings *bindings);
void bindings_place(Bindings *bindings);

/* As the state closes, after its code has gone. */
void bindings_destroy(Bindings *bindings);

/* Whether the condition of a binding that was reached holds, if it has one. */
bool binding_passes(const Bindings *bindings, Binding *binding, const Hit *hit);

/* Whether it then fires: its hit counts, and it does not just log or capture. */
bool binding_takes_hit(const Bindings *bindings, Binding *binding, const Hit *hit);

static inline bool binding_fires(const Bindings *bindings, Binding *binding, const Hit *hit) {
    return binding_passes(bindings, binding, hit) && binding_takes_hit(bindings, binding, hit);
}

void binding_report(const Bindings *bindings, const Binding *binding, Placement placement);

/* Tells the user if the engine's hook has been replaced. For safe points, and as the state closes.
 */
void bindings_report_hook_loss(Bindings *bindings);

#endif

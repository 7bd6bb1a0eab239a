/* The session's breakpoints as one state has armed them: where each lands, and whether it fires.
 *
 * Only the OS thread that is running the state may call these.
 */
#ifndef MOONSTEP_CONTROL_BINDING_H
#define MOONSTEP_CONTROL_BINDING_H

#include "control/breakpoint.h"
#include "engine/engine.h"
#include "evaluate/condition.h"
#include "session/stop.h"

typedef struct Binding {
    Breakpoint *breakpoint;
    Condition *condition;
    Condition *log_message;
    struct Watch *watch; /* Of a data breakpoint, in the state that has its place. */
    bool has_failed;     /* Its condition has raised an error, which the client was told once. */
    bool is_leaving;
} Binding;

typedef struct Bindings {
    ARRAY(Binding *) all;     /* By rising breakpoint id. */
    ARRAY(Code *) trapped;    /* The code that has traps. */
    unsigned filters;         /* The exception_filter_bit of each that is an exception filter. */
    ARRAY(Binding *) leaving; /* During an update. */
} Bindings;

/* Arms those of `wanted` that are new, or all if `rebinding`, and disarms those that have gone. */
void bindings_update(Target *target, const BreakpointList *wanted, bool rebinding);

/* Take every trap away while the code changes, and place them all again. */
void bindings_lift(Target *target);
void bindings_place(Target *target);

/* Places the breakpoints that belong in code which has just come. */
void bindings_place_in_unit(Target *target, Unit *unit);

/* As the state closes, after its code has gone. */
void bindings_destroy(Target *target);

/* The loaded chunks that hold a document. The caller frees the array. */
CodeIndex bindings_find_units(const Target *target, DocumentId document);

/* Whether a binding that was reached fires: its condition holds, its hit counts, and it does not
 * just log. `subject_index` is that of the error for an exception filter, that of the new value for
 * a data breakpoint, and otherwise 0. `record` is as evaluate/condition.h wants it. */
bool binding_fires(Target *target, Binding *binding, Frame frame, lua_Debug *record,
                   int subject_index);

#endif

/* Traps: the places in a function's code at which the engine reports for some binding.
 *
 * Only the OS thread that is running the state may call these.
 */
#ifndef MOONSTEP_CONTROL_TRAP_H
#define MOONSTEP_CONTROL_TRAP_H

#include "control/binding.h"

typedef enum TrapKind {
    TRAP_LINE,
    TRAP_POSITION,
    TRAP_ENTRY, /* The first line that each call runs. */
} TrapKind;

typedef struct Trap {
    Binding *binding;
    TrapKind kind;
    int where;       /* The line or the position. */
    bool is_entered; /* A call has begun, and has not run a line yet. */
    struct Trap *next;
} Trap;

/* Does nothing if the binding has that trap already. False when memory is short. */
bool trap_add(Target *target, Code *code, Binding *binding, TrapKind kind, int where);

void traps_remove(Target *target, Code *code, bool (*is_chosen)(const Trap *trap));
void traps_remove_everywhere(Target *target, bool (*is_chosen)(const Trap *trap));

/* For code that is going: frees its traps, and leaves the engine alone. */
void traps_forget(Target *target, Code *code);

/* Adds a breakpoint to the body of a `stopped` event, which it starts if that is NULL. */
cJSON *traps_add_hit(cJSON *body, const Breakpoint *breakpoint);

/* Runs the bindings that the event reaches. Gives the body of a `stopped` event if any fires. */
cJSON *traps_check(Target *target, const Event *event);

#endif

/* The parts of one state, for the files of this folder alone. Each part knows only those that it
 * was given. */
#ifndef MOONSTEP_CORE_STATE_PARTS_H
#define MOONSTEP_CORE_STATE_PARTS_H

#include "core/state/state.h"
#include "engine/compat/compat.h"

struct State {
    Debuggee debuggee;
    Stack stack;
    Evaluator evaluator;
    Inspector inspector;
    Bindings bindings;
    Stepper stepper;
    Errors errors;
    Rewind rewind;
    const Stop *saved_stop; /* This and the next are NULL in a live state. */
    const char *summary;
    uint64_t client; /* The one whose settings it has applied, or 0. */
    bool is_attached;
    bool lacks_wrappers;      /* See spread.h. */
    bool was_short_of_memory; /* In a request, since it last resumed. */
    int request_kilobytes;    /* By how much those requests have made the heap grow. */
};

/* The engine's callbacks that events.c and output.c hold. */
void state_on_event(void *context, const Event *event);
bool state_wants_output(void *context);
void state_on_output(void *context, lua_State *thread, FILE *stream, const char *bytes,
                     size_t length);

#endif

/* What only our VM can do: watch a value, go back in time, restart a frame, and jump.
 *
 * There is no second engine to abstract over, so this folder uses the VM's probe directly. A stock
 * Lua links unsupported.c instead. Only the OS thread that is running the state may call these.
 */
#ifndef MOONSTEP_CORE_REWIND_REWIND_H
#define MOONSTEP_CORE_REWIND_REWIND_H

#include "core/control/binding.h"
#include "core/control/step.h"
#include "core/inspect/inspector.h"

enum {
    DEFAULT_HISTORY_MEGABYTES = 256,
    MOST_HISTORY_MEGABYTES = 1 << 20,
};

typedef struct Rewind {
    const Debuggee *debuggee;
    Bindings *bindings;
    Stepper *stepper;
    Inspector *inspector;
    struct DataPlace *places;
    int history_megabytes; /* As last asked for. A change waits while the state is in the past. */
} Rewind;

/* After the bindings have been updated: brings recording and the watches into line. */
void rewind_apply_settings(Rewind *rewind, int history_megabytes, bool is_attached);

/* Runs the bindings whose values have changed, and adds those that fire to the stop. Their
 * conditions see `frame`. Gives whether any did. */
bool rewind_check_watches(Rewind *rewind, Frame frame, Stop *stop);

/* After the client has resumed: travels, if the step is backward or the state is in the past. Gives
 * the next stop, which is `present` or a filled `next`, or NULL to run live. `present` is the stop
 * from which the client first went back. */
const Stop *rewind_next_stop(Rewind *rewind, const Stop *present, Stop *next);

/* ---- With FEATURE_REWIND, in protected mode on the spare coroutine. They raise a refusal. ---- */

/* Gives the name of a data breakpoint for a child of `container`, or for an expression if that is
 * 0. NULL if it is not a place that can be watched. */
const char *rewind_name_place(Rewind *rewind, int container, int frame_id, const char *name);

/* These take effect when the state resumes. STEP_NONE goes back as far as a breakpoint. */
void rewind_step_back(Rewind *rewind, StepKind kind);
void rewind_restart_frame(Rewind *rewind, int frame_id);
void rewind_jump(Rewind *rewind, int position);

/* The position of the statement at `place` or next after it in the stopped function, or -1. It
 * moves `place` there. */
int rewind_find_jump(Rewind *rewind, DocumentId document, SourcePosition *place);

#endif

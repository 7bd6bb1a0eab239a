/* What a step means. Only the OS thread that is running the state may call these.
 *
 * A step belongs to one frame of one coroutine, which it knows by its depth. It ends at the next
 * statement of that frame or, stepping in, at the next line anywhere. If the frame is left, by a
 * return or an error, the step ends in the caller, on the line of the call. Stepping over a yield
 * waits for the coroutine to go on. No step ends in a skipped file.
 */
#ifndef MOONSTEP_CORE_CONTROL_STEP_H
#define MOONSTEP_CORE_CONTROL_STEP_H

#include "core/control/execution.h"
#include "core/stack/stack.h"

typedef enum StepKind {
    STEP_NONE,
    STEP_IN,
    STEP_OVER,
    STEP_OUT,
    STEP_TO_CALL, /* Over, as far as one call instruction, and then in. */
} StepKind;

typedef struct Step {
    StepKind kind;
    bool by_instruction;
    bool is_backward;  /* Through the history; with STEP_NONE, as far as a breakpoint. */
    lua_State *thread; /* NULL once there is no frame to keep to. */
    int depth;
    bool has_left_coroutine; /* Then a return into the program ends it, in any coroutine. */
    int call_position;
    StopReason reason; /* Of the stop in which it ends. */

    /* Where it began. One line of a transpiled file can be several lines of Lua. */
    const Chunk *origin_chunk;
    SourcePlace origin;
    LineRange generated;    /* The later lines of Lua that its original statement has become. */
    uint32_t origin_serial; /* Of the code, which may be collected meanwhile. */
    CompiledStatement statement;
    int run;              /* How far the frame has come in that statement. */
    LineRange try_holder; /* Its function, if that has a transpiled `try` to step into. */
} Step;

typedef struct Stepper {
    const Debuggee *debuggee;
    const Stack *stack;
    Step step;
    bool wants_errors; /* The engine has one set of selected events, which errors share. */
} Stepper;

/* Begins a step from the frame at which the state is stopped. */
void step_begin(Stepper *stepper, Step step);

/* Ends at the first line that the program runs, in any coroutine. */
void step_to_next_line(Stepper *stepper, StopReason reason);

/* Tells the engine which events the step and the error filters need now. */
void step_choose_events(const Stepper *stepper);

/* Whether the frame is the program's, has lines, and is not skipped. */
bool step_can_end_in(const Stepper *stepper, Frame frame);

/* Whether the running frame is repeating a one-line loop that the step is to pass. */
bool step_is_passing_loop(const Stepper *stepper, lua_State *thread);

/* At a line event of the running frame: whether the step goes on, since that is still in the
 * statement where it began. */
bool step_stays_in_statement(Stepper *stepper, lua_State *thread);

/* Whether the step ends at this event, and if so where. */
bool step_check(Stepper *stepper, const Event *event, Stop *stop);

/* The calls that are still to come on the stopped line. Gives the position of the first from
 * `position` on, or -1. `place` is set to where the state is stopped. */
int step_find_call(const Stepper *stepper, int position, CodePlace *place);

#endif

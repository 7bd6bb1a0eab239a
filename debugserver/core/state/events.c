/* Decides whether an event of the engine stops the program, and runs the stop. */
#include <assert.h>
#include <errno.h>

#include "core/control/trap.h"
#include "core/evaluate/guard.h"
#include "core/state/parts.h"

enum {
    TRAP_EVENTS = EVENT_ENTRY | EVENT_ARMED_LINE | EVENT_ARMED_POSITION,
    ERROR_EVENTS = EVENT_ERROR | EVENT_UNHANDLED,
};

/* While the client travels through the history, the program stays in its present stop. */
static void run_stop(State *state, const Stop *present) {
    const Debuggee *debuggee = &state->debuggee;
    Stop next = {0};
    debuggee->frontend->hold(debuggee->context);
    for (const Stop *stop = present; stop;
         stop = rewind_next_stop(&state->rewind, present, &next)) {
        assert(stop->reason != STOP_NONE);
        state->stepper.step = (Step){0};
        stack_begin_stop(&state->stack, stop);
        debuggee->frontend->stop(debuggee->context, stop);
        state_resume(state);
        stop_free(&next);
    }
    if (!debuggee->frontend->release(debuggee->context)) {
        state->stepper.step = (Step){0};
    }
    step_choose_events(&state->stepper);
}

/* A call of the debugger's own functions shows as a stop in their caller. */
static bool stop_here(const Event *event, StopReason reason, Stop *stop) {
    stop->reason = reason;
    if (!event->frame && !frame_find_program(stop->top, &stop->top)) {
        stop->top.level = engine_depth(event->thread);
    }
    return true;
}

static bool check_pause(State *state, const Event *event, Stop *stop) {
    StopReason wanted = state->debuggee.frontend->wanted_stop(state->debuggee.context);
    if (wanted == STOP_PAUSE &&
        ((event->kinds & EVENT_POLL) || (event->frame && frame_is_program(stop->top)))) {
        return stop_here(event, STOP_PAUSE, stop);
    }
    if (wanted != STOP_NONE) {
        step_to_next_line(&state->stepper, wanted);
    }
    return false;
}

/* A write by a C function shows in its caller. */
static bool check_rewind(State *state, const Event *event, Stop *stop) {
    frame_find_program(stop->top, &stop->top);
    if (event->kinds & EVENT_WATCH) {
        return rewind_check_watches(&state->rewind, stop->top, stop);
    }
    stop->reason = state->stepper.step.reason == STOP_RESTART ? STOP_RESTART : STOP_JUMP;
    return true;
}

static bool check_event(State *state, const Event *event, Stop *stop) {
    unsigned kinds = event->kinds;
    if (kinds & (EVENT_WATCH | EVENT_REDIRECTED)) {
        return check_rewind(state, event, stop);
    }
    if (kinds & ERROR_EVENTS) {
        return errors_check(&state->errors, event, stop);
    }
    if ((kinds & TRAP_EVENTS) &&
        traps_check(&state->bindings, event, step_is_passing_loop(&state->stepper, event->thread),
                    stop)) {
        return true;
    }
    if ((kinds & EVENT_BREAK) && state->is_attached) {
        return stop_here(event, STOP_BREAKPOINT, stop);
    }
    return ((kinds & SAFE_POINT_EVENTS) && check_pause(state, event, stop)) ||
           (state->stepper.step.kind != STEP_NONE && step_check(&state->stepper, event, stop));
}

static void show_saved_stop(State *state, const Event *event) {
    if ((event->kinds & EVENT_BREAK) && state->is_attached) {
        debuggee_notify(&state->debuggee, (Location){0}, "%s", state->summary);
        run_stop(state, state->saved_stop);
    }
}

void state_on_event(void *context, const Event *event) {
    State *state = context;
    state->evaluator.budget.event_thread = event->thread;
    if (event->kinds == EVENT_FINALIZER) {
        guard_run_finalizer(&state->evaluator);
        return;
    }
    state->evaluator.budget.event_errno = errno;
    if (event->kinds & SAFE_POINT_EVENTS) {
        bindings_report_hook_loss(&state->bindings);
        state->debuggee.frontend->serve(state->debuggee.context, event->kinds & EVENT_WAIT);
    }
    if (state->saved_stop) {
        show_saved_stop(state, event);
        return;
    }
    Stop stop = {.top = {event->thread, 0}};
    if ((state->client != 0 || (state->errors.saves_crashes && (event->kinds & ERROR_EVENTS))) &&
        check_event(state, event, &stop)) {
        run_stop(state, &stop);
        stop_free(&stop);
    }
}

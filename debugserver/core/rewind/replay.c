/* Recording, and steps through the history. Each ends in a stop, unless it runs past the present.
 */
#include "core/common/rebuilt.h"
#include "core/control/trap.h"
#include "core/rewind/data_place.h"
#include "core/rewind/data_watch.h"

static void apply_history_limit(const Rewind *rewind) {
    probe_record(rewind->debuggee->spare_thread, (size_t)rewind->history_megabytes << 20);
}

void rewind_apply_settings(Rewind *rewind, int history_megabytes, bool is_attached) {
    lua_State *thread = rewind->debuggee->spare_thread;
    probe_keep_arguments(thread, is_attached);
    data_watches_update(rewind);
    if (!is_attached) {
        data_places_forget(rewind);
    }
    rewind->history_megabytes = history_megabytes;
    if (!engine_is_past(thread) || !is_attached) {
        apply_history_limit(rewind);
    }
}

void rewind_step_back(Rewind *rewind, StepKind kind) {
    lua_State *thread = rewind->debuggee->spare_thread;
    if (probe_history_limit(thread) == 0 && !rebuilt_of(thread)) {
        luaL_error(thread, "there is no history: start the program with --record, attach with "
                           "\"record\": true, or send moonstep/record");
    }
    if (kind != STEP_NONE) {
        step_begin(rewind->stepper, (Step){.kind = kind});
    }
    rewind->stepper->step.is_backward = true;
}

static ProbeTravel plan(const Step *step) {
    bool keeps_to_frame = step->kind != STEP_NONE && step->kind != STEP_IN;
    return (ProbeTravel){
        .forward = !step->is_backward,
        .coroutine = keeps_to_frame ? step->thread : NULL,
        .depth = step->kind == STEP_NONE ? -1 : step->depth - (step->kind == STEP_OUT),
    };
}

/* A condition sees what it would have seen live, which is the moment after the change. */
static bool check_watches_backward(Rewind *rewind, const Stop *present, Stop *stop) {
    lua_State *spare = rewind->debuggee->spare_thread;
    probe_travel(spare, &(ProbeTravel){.forward = true});
    lua_State *later = probe_past_thread(spare);
    bool fires = rewind_check_watches(rewind, later ? (Frame){later, 0} : present->top, stop);
    probe_travel(spare, &(ProbeTravel){.forward = false});
    return fires;
}

static bool check_breakpoints(Rewind *rewind, unsigned events, const Stop *present, Stop *stop) {
    if ((events & PROBE_WATCH) &&
        (rewind->stepper->step.is_backward ? check_watches_backward(rewind, present, stop)
                                           : rewind_check_watches(rewind, stop->top, stop))) {
        return true;
    }
    lua_Debug record;
    unsigned kinds = (events & PROBE_ARMED_LINE ? EVENT_ARMED_LINE : 0) |
                     (events & PROBE_ARMED_POSITION ? EVENT_ARMED_POSITION : 0) |
                     (events & PROBE_CALL ? EVENT_ENTRY : 0);
    return kinds && lua_getstack(stop->top.thread, 0, &record) &&
           traps_check(rewind->bindings, &(Event){kinds, stop->top.thread, &record},
                       step_is_passing_loop(rewind->stepper, stop->top.thread), stop);
}

static bool is_still_set(const Bindings *bindings, const Stop *stop) {
    for (size_t hit = 0; hit < stop->breakpoint_ids.count; hit++) {
        for (size_t index = 0; index < bindings->all.count; index++) {
            const Breakpoint *breakpoint = bindings->all.items[index]->breakpoint;
            if (breakpoint->id == stop->breakpoint_ids.items[hit] &&
                breakpoint->setting.kind != BREAKPOINT_DATA) {
                return true;
            }
        }
    }
    return false;
}

static const Stop *with_reason(Stop *stop, StopReason reason) {
    stop->reason = reason;
    return stop;
}

/* The error or the breakpoint that stopped the program is met again, and a snapshot goes no
 * further. Otherwise the step ends here, or goes on live from the frame that it has come to. */
static const Stop *arrive_at_present(Rewind *rewind, const ProbeTravel *travel, const Stop *present,
                                     Stop *next) {
    Step *step = &rewind->stepper->step;
    if (present->error_index || is_still_set(rewind->bindings, present) ||
        rebuilt_of(rewind->debuggee->spare_thread)) {
        return present;
    }
    if (step->kind == STEP_NONE) {
        return NULL;
    }
    Frame top = present->top;
    if (!travel->coroutine || travel->depth <= 0 ||
        (top.thread == travel->coroutine &&
         engine_depth(top.thread) - top.level <= travel->depth)) {
        return with_reason(next, STOP_STEP);
    }
    step->kind = STEP_OVER;
    step->depth = travel->depth;
    return NULL;
}

/* A stop with no reason yet, at the moment that is shown. */
static Stop stop_at_moment(lua_State *past_thread, const Stop *present) {
    if (past_thread) {
        return (Stop){.top = {past_thread, 0}, .is_past = true};
    }
    return (Stop){.top = present->top,
                  .is_return = present->is_return,
                  .error_index = present->error_index,
                  .filter = present->filter};
}

/* A step back over a statement ends where that began, and not on its last line. */
static bool is_inside_statement(const Rewind *rewind, Frame frame) {
    CodePlace place = debuggee_place(rewind->debuggee, frame);
    if (!place.code) {
        return false;
    }
    CompiledStatement statement = execution_find_current(rewind->debuggee, frame, place);
    bool repeats = statement.text.holds_loop && place.position > 0 &&
                   engine_instruction(place.code, place.position - 1).line == place.line;
    return repeats || execution_is_closing(frame.thread, place) ||
           execution_has_passed(&statement, place, statement.text.lines);
}

static bool ends_step(Rewind *rewind, Frame frame) {
    const Step *step = &rewind->stepper->step;
    bool goes_on = step->is_backward ? step->kind == STEP_OVER &&
                                           (is_inside_statement(rewind, frame) ||
                                            step_is_passing_loop(rewind->stepper, frame.thread))
                                     : step_stays_in_statement(rewind->stepper, frame.thread);
    return !goes_on && step_can_end_in(rewind->stepper, frame);
}

static const Stop *travel_to_stop(Rewind *rewind, const Stop *present, Stop *next) {
    const Debuggee *debuggee = rewind->debuggee;
    ProbeTravel travel = plan(&rewind->stepper->step);
    while (!debuggee->frontend->is_cancelled(debuggee->context)) {
        unsigned events = probe_travel(debuggee->spare_thread, &travel);
        *next = stop_at_moment(probe_past_thread(debuggee->spare_thread), present);
        rewind->bindings->is_travelling = true;
        bool is_hit = check_breakpoints(rewind, events, present, next);
        rewind->bindings->is_travelling = false;
        if (is_hit) {
            return next;
        }
        if (events & PROBE_HISTORY_END) {
            return travel.forward ? arrive_at_present(rewind, &travel, present, next)
                                  : with_reason(next, STOP_HISTORY_START);
        }
        if ((events & PROBE_LINE) && ends_step(rewind, next->top)) {
            return with_reason(next, STOP_STEP);
        }
        if (debuggee->frontend->wanted_stop(debuggee->context) == STOP_PAUSE) {
            return with_reason(next, STOP_PAUSE);
        }
    }
    probe_return_to_present(debuggee->spare_thread);
    rewind->stepper->step = (Step){0};
    return NULL;
}

const Stop *rewind_next_stop(Rewind *rewind, const Stop *present, Stop *next) {
    lua_State *spare = rewind->debuggee->spare_thread;
    if (!rewind->stepper->step.is_backward && !engine_is_past(spare)) {
        return NULL;
    }
    const Stop *stop = travel_to_stop(rewind, present, next);
    if (!engine_is_past(spare)) {
        apply_history_limit(rewind);
    }
    return stop;
}

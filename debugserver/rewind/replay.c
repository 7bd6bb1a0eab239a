/* Steps through the history. Each ends in a stop, unless it runs on past the present. */
#include <string.h>

#include "control/trap.h"
#include "moonstep_rewind.h"
#include "rewind/rewind.h"
#include "session/client.h"
#include "session/session.h"

static bool begin_backward(Request *request, StepKind kind) {
    if (probe_history_limit(request->thread) == 0) {
        return request_fail(request, "there is no history: start the program with --record, attach "
                                     "with \"record\": true, or send moonstep/record");
    }
    const char *granularity = argument_string(request_arguments(request), "granularity", "");
    bool enters_calls = strcmp(granularity, "instruction") == 0;
    if (kind != STEP_NONE) {
        step_begin(request->target, (Step){.kind = enters_calls ? STEP_IN : kind});
    }
    request->target->step.is_backward = true;
    stop_resume(request->target);
    return true;
}

bool handle_step_back(Request *request) {
    return begin_backward(request, STEP_OVER);
}

bool handle_reverse_continue(Request *request) {
    return begin_backward(request, STEP_NONE);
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
static cJSON *check_watches_backward(Target *target, const Stop *present) {
    lua_State *spare = target->spare_thread;
    probe_travel(spare, &(ProbeTravel){.forward = true});
    lua_State *later = probe_past_thread(spare);
    cJSON *body = watches_check(target, later ? (Frame){later, 0} : present->top);
    probe_travel(spare, &(ProbeTravel){.forward = false});
    return body;
}

static cJSON *check_breakpoints(Target *target, unsigned events, const Stop *present, Frame top) {
    cJSON *body = NULL;
    if (events & PROBE_WATCH) {
        body = target->step.is_backward ? check_watches_backward(target, present)
                                        : watches_check(target, top);
    }
    lua_Debug record;
    unsigned kinds = (events & PROBE_ARMED_LINE ? EVENT_ARMED_LINE : 0) |
                     (events & PROBE_ARMED_POSITION ? EVENT_ARMED_POSITION : 0) |
                     (events & PROBE_CALL ? EVENT_ENTRY : 0);
    if (!body && kinds && lua_getstack(top.thread, 0, &record)) {
        body = traps_check(target, &(Event){kinds, top.thread, &record});
    }
    return body;
}

static bool is_still_set(const Target *target, const cJSON *ids) {
    const cJSON *id;
    cJSON_ArrayForEach(id, ids) {
        for (size_t index = 0; index < target->bindings.all.count; index++) {
            const Breakpoint *breakpoint = target->bindings.all.items[index]->breakpoint;
            if (breakpoint->id == id->valueint && breakpoint->setting.kind != BREAKPOINT_DATA) {
                return true;
            }
        }
    }
    return false;
}

/* The error or the breakpoint that stopped the program is met again. Otherwise the step ends here,
 * or goes on live from the frame that it has come to. */
static cJSON *arrive_at_present(Target *target, const ProbeTravel *travel, const Stop *present,
                                const cJSON *present_body) {
    if (present->error_index ||
        is_still_set(target, json_member(present_body, "hitBreakpointIds"))) {
        return cJSON_Duplicate(present_body, true);
    }
    if (target->step.kind == STEP_NONE) {
        return NULL;
    }
    Frame top = present->top;
    if (!travel->coroutine || travel->depth <= 0 ||
        (top.thread == travel->coroutine &&
         engine_depth(top.thread) - top.level <= travel->depth)) {
        return stop_reason("step");
    }
    target->step.kind = STEP_OVER;
    target->step.depth = travel->depth;
    return NULL;
}

static cJSON *arrive_at_start(void) {
    static const char notice[] = "Reached the start of the recorded history.";
    client_notify(notice);
    cJSON *body = stop_reason("entry");
    cJSON_AddStringToObject(body, "description", notice);
    return body;
}

/* Whether the client that stopped the state is still there. An id of 0 means no client. */
static bool is_attached(ClientId client) {
    session_lock();
    bool attached = client != 0 && client == session.client;
    session_unlock();
    return attached;
}

static bool is_pause_wanted(const Target *target) {
    session_lock();
    bool wanted = target->pause_wanted;
    session_unlock();
    return wanted;
}

static cJSON *travel_to_stop(Target *target, const Stop *present, const cJSON *present_body,
                             Stop *stop) {
    lua_State *spare = target->spare_thread;
    ProbeTravel travel = plan(&target->step);
    while (is_attached(present->client) && !target_is_cancelled(target)) {
        unsigned events = probe_travel(spare, &travel);
        lua_State *shown = probe_past_thread(spare);
        *stop = shown ? (Stop){.top = {shown, 0}} : *present;
        target->is_travelling = true;
        cJSON *body = check_breakpoints(target, events, present, stop->top);
        target->is_travelling = false;
        if (body) {
            return body;
        }
        if (events & PROBE_HISTORY_END) {
            return travel.forward ? arrive_at_present(target, &travel, present, present_body)
                                  : arrive_at_start();
        }
        if ((events & PROBE_LINE) && step_can_end_in(target, stop->top)) {
            return stop_reason("step");
        }
        if (is_pause_wanted(target)) {
            return stop_reason("pause");
        }
    }
    probe_return_to_present(spare);
    target->step = (Step){0};
    return NULL;
}

cJSON *rewind_next_stop(Target *target, const Stop *present, const cJSON *present_body,
                        Stop *stop) {
    if (!target->step.is_backward && !rewind_is_past(target->spare_thread)) {
        return NULL;
    }
    cJSON *body = travel_to_stop(target, present, present_body, stop);
    rewind_catch_up(target);
    return body;
}

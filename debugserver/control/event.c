#include "control/event.h"

#include "control/exception.h"
#include "control/trap.h"
#include "rewind/rewind.h"
#include "session/session.h"

enum {
    TRAP_EVENTS = EVENT_ENTRY | EVENT_ARMED_LINE | EVENT_ARMED_POSITION,
};

/* The client may have left again before this thread wakes. */
static bool is_wait_over(const Target *target) {
    return (session.configured && !session.refused) || !session.listening ||
           session.releases != target->releases_before_wait;
}

/* A call of the debugger's own functions shows as a stop in their caller. */
static Stop stop_at(const Event *event) {
    Stop stop = {.top = {event->thread, 0}};
    if (!event->frame && !stop_find_program_frame(event->thread, 0, &stop.top)) {
        stop.top.level = engine_depth(event->thread);
    }
    return stop;
}

/* Returns whether it stopped. */
static bool check_pause(Target *target, const Event *event) {
    session_lock();
    bool pausing = target->pause_wanted;
    bool entering = target->entry_wanted;
    target->entry_wanted = false;
    session_unlock();

    bool can_stop_here =
        (event->kinds & EVENT_POLL) || (event->frame && stop_is_program_frame(event->thread, 0));
    if (pausing && can_stop_here) {
        stop_run(target, stop_at(event), stop_reason("pause"));
        return true;
    }
    if (pausing || entering) {
        step_to_next_line(target, pausing ? "pause" : "entry");
    }
    return false;
}

/* A write by a C function shows in its caller. */
static void check_rewind(Target *target, const Event *event) {
    Stop stop = {.top = {event->thread, 0}};
    stop_find_program_frame(event->thread, 0, &stop.top);
    const char *reason = target->step.reason ? target->step.reason : "goto";
    cJSON *body =
        event->kinds & EVENT_WATCH ? watches_check(target, stop.top) : stop_reason(reason);
    if (body) {
        stop_run(target, stop, body);
    }
}

void event_deliver(Target *target, const Event *event) {
    unsigned kinds = event->kinds;
    target->event_thread = event->thread;
    if (kinds & SAFE_POINT_EVENTS) {
        session_listen_if_wanted();
        target_serve(target, kinds & EVENT_WAIT ? is_wait_over : NULL);
    }
    if (target->client == 0) {
        return;
    }
    if (kinds & (EVENT_WATCH | EVENT_REDIRECTED)) {
        check_rewind(target, event);
        return;
    }
    cJSON *hit = kinds & TRAP_EVENTS ? traps_check(target, event) : NULL;
    Stop stop;
    if (kinds & (EVENT_ERROR | EVENT_UNHANDLED)) {
        exception_check(target, event);
    } else if (hit || ((kinds & EVENT_BREAK) && session.attached)) {
        stop_run(target, stop_at(event), hit ? hit : stop_reason("breakpoint"));
    } else if ((kinds & SAFE_POINT_EVENTS) && check_pause(target, event)) {
        return;
    } else if (target->step.kind != STEP_NONE && step_check(target, event, &stop)) {
        stop_run(target, stop, stop_reason(target->step.reason));
    }
}

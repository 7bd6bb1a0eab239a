#include "session/stop_timer.h"

#include <uv.h>

#include "network/log.h"
#include "session/client.h"
#include "session/dispatch.h"
#include "session/session.h"

enum {
    MILLISECONDS_PER_SECOND = 1000,
    NANOSECONDS_PER_MILLISECOND = 1000 * 1000,
    WARNING_SECONDS = 5,
};

static const uint64_t NEVER = UINT64_MAX;

static uint64_t milliseconds_now(void) {
    return uv_hrtime() / NANOSECONDS_PER_MILLISECOND;
}

/* A client can shorten the program's own limit, but not lengthen it. 0 is no limit. */
static double limit_in_seconds(void) {
    double own = session.own_stop_timeout;
    double asked = session.stop_timeout;
    return own == 0 || (asked != 0 && asked < own) ? asked : own;
}

static uint64_t expiry_time(const StopTimer *timer) {
    double seconds = limit_in_seconds();
    return seconds == 0 ? NEVER : timer->started + (uint64_t)(seconds * MILLISECONDS_PER_SECOND);
}

static uint64_t warning_time(const StopTimer *timer) {
    return timer->has_warned || session.has_launched
               ? NEVER
               : timer->started + (uint64_t)WARNING_SECONDS * MILLISECONDS_PER_SECOND;
}

static bool is_timing(const Target *target) {
    const StopTimer *timer = &target->stop_timer;
    return timer->started != 0 && !timer->has_expired && timer->client == session.client;
}

/* The events go first, so that the client knows why its requests fail. */
static void expire(Target *target) {
    target->stop_timer.has_expired = true;
    client_notify(
        "The program goes on, since the stop has reached its limit of %g s (stopTimeout).",
        limit_in_seconds());
    cJSON *body = cJSON_CreateObject();
    cJSON_AddNumberToObject(body, "threadId", target->id);
    cJSON_AddFalseToObject(body, "allThreadsContinued");
    client_send_event("continued", body);
    dispatch_withdraw(target, "the stop has reached its time limit");
    target_wake(target);
}

static void review(void *unused);

/* A task cannot be cancelled, so quick steps share one and do not each leave their own behind. */
static void schedule_review(const StopTimer *timer, uint64_t now) {
    uint64_t warning = warning_time(timer);
    uint64_t expiry = expiry_time(timer);
    uint64_t due = warning < expiry ? warning : expiry;
    bool is_covered = session.stop_review_time != 0 && session.stop_review_time <= due;
    if (due != NEVER && !is_covered && network_post(session.network, due - now, review, NULL)) {
        session.stop_review_time = due;
    }
}

static void review(void *unused) {
    (void)unused;
    session_lock();
    uint64_t now = milliseconds_now();
    if (session.stop_review_time <= now) {
        session.stop_review_time = 0;
    }
    for (size_t index = 0; index < session.targets.count; index++) {
        Target *target = session.targets.items[index];
        StopTimer *timer = &target->stop_timer;
        if (!is_timing(target)) {
            continue;
        }
        if (now >= expiry_time(timer)) {
            expire(target);
            continue;
        }
        if (now >= warning_time(timer)) {
            timer->has_warned = true;
            log_line("a debugger has held Lua state %d stopped for over %d s", target->id,
                     WARNING_SECONDS);
        }
        schedule_review(timer, now);
    }
    session_unlock();
}

void stop_timer_start(Target *target) {
    session_lock();
    StopTimer *timer = &target->stop_timer;
    timer->started = milliseconds_now();
    timer->client = target->client;
    timer->has_warned = false;
    schedule_review(timer, timer->started);
    session_unlock();
}

bool stop_timer_end(Target *target) {
    session_lock();
    target->stop_timer.started = 0;
    bool has_expired = atomic_exchange(&target->stop_timer.has_expired, false);
    session_unlock();
    return has_expired;
}

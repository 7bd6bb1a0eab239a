#include "dap/stop_timer.h"

#include <uv.h>

#include "dap/dispatch.h"
#include "network/log.h"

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
static double limit_in_seconds(const Client *client) {
    double own = client->server->limits.stop_timeout;
    double asked = client->stop_timeout;
    return own == 0 || (asked != 0 && asked < own) ? asked : own;
}

static uint64_t expiry_time(const Client *client, const StopTimer *timer) {
    double seconds = limit_in_seconds(client);
    return seconds == 0 ? NEVER : timer->started + (uint64_t)(seconds * MILLISECONDS_PER_SECOND);
}

static uint64_t warning_time(const Client *client, const StopTimer *timer) {
    return timer->has_warned || client->has_launched
               ? NEVER
               : timer->started + (uint64_t)WARNING_SECONDS * MILLISECONDS_PER_SECOND;
}

static bool is_timing(const Client *client, const Target *target) {
    const StopTimer *timer = &target->stop_timer;
    return timer->started != 0 && !timer->has_expired && timer->client == client->id;
}

/* The events go first, so that the client knows why its requests fail. */
static void expire(const Client *client, Target *target) {
    target->stop_timer.has_expired = true;
    client_notify(
        client, (Location){0},
        "The program goes on, since the stop has reached its limit of %g s (stopTimeout).",
        limit_in_seconds(client));
    cJSON *body = cJSON_CreateObject();
    cJSON_AddNumberToObject(body, "threadId", target->id);
    cJSON_AddFalseToObject(body, "allThreadsContinued");
    client_send_event(client, "continued", body);
    dispatch_withdraw(target, "the stop has reached its time limit");
    target_wake(target);
}

static void review(Server *server, ClientId id);

/* A task cannot be cancelled, so quick steps share one and do not each leave their own behind. */
static void schedule_review(Client *client, const StopTimer *timer, uint64_t now) {
    uint64_t warning = warning_time(client, timer);
    uint64_t expiry = expiry_time(client, timer);
    uint64_t due = warning < expiry ? warning : expiry;
    bool is_covered = client->stop_review_time != 0 && client->stop_review_time <= due;
    if (due != NEVER && !is_covered && server_post(client->server, due - now, review, client->id)) {
        client->stop_review_time = due;
    }
}

static void review(Server *server, ClientId id) {
    Client *client = client_find(server, id);
    if (!client) {
        return;
    }
    uint64_t now = milliseconds_now();
    if (client->stop_review_time <= now) {
        client->stop_review_time = 0;
    }
    for (size_t index = 0; index < server->targets.count; index++) {
        Target *target = server->targets.items[index];
        StopTimer *timer = &target->stop_timer;
        if (!is_timing(client, target)) {
            continue;
        }
        if (now >= expiry_time(client, timer)) {
            expire(client, target);
            continue;
        }
        if (now >= warning_time(client, timer)) {
            timer->has_warned = true;
            log_warning("a debugger has held Lua state %d stopped for over %d s", target->id,
                        WARNING_SECONDS);
        }
        schedule_review(client, timer, now);
    }
}

void stop_timer_start(Target *target) {
    server_lock(target->server);
    StopTimer *timer = &target->stop_timer;
    timer->started = milliseconds_now();
    timer->client = target->client->id;
    timer->has_warned = false;
    schedule_review(target->client, timer, timer->started);
    server_unlock(target->server);
}

bool stop_timer_end(Target *target) {
    server_lock(target->server);
    target->stop_timer.started = 0;
    bool has_expired = atomic_exchange(&target->stop_timer.has_expired, false);
    server_unlock(target->server);
    return has_expired;
}

#include "dap/frontend.h"

#include "dap/breakpoints.h"
#include "dap/captures.h"
#include "dap/crash_folder.h"
#include "dap/dispatch.h"
#include "dap/error_log.h"

/* ---- Serving and stopping ---- */

/* The client may have left again before this thread wakes. */
static bool is_wait_over(const Target *target) {
    const Server *server = target->server;
    const Client *client = server->client;
    return (client && client->is_configured && !client->is_refused) || !server->is_listening ||
           server->releases != target->releases_before_wait;
}

static bool is_hold_over(const Target *target) {
    return !target->server->is_held;
}

static void serve(void *context, bool waits) {
    Target *target = context;
    target->server->at_safe_point();
    target_serve(target, waits ? is_wait_over : target->server->is_held ? is_hold_over : NULL);
}

static const char history_start[] = "Reached the start of the recorded history.";

static cJSON *describe_stop(const Target *target, const Stop *stop) {
    static const char *const reasons[] = {
        [STOP_BREAKPOINT] = "breakpoint",
        [STOP_FUNCTION_BREAKPOINT] = "function breakpoint",
        [STOP_INSTRUCTION_BREAKPOINT] = "instruction breakpoint",
        [STOP_DATA_BREAKPOINT] = "data breakpoint",
        [STOP_ERROR] = "exception",
        [STOP_STEP] = "step",
        [STOP_PAUSE] = "pause",
        [STOP_ENTRY] = "entry",
        [STOP_JUMP] = "goto",
        [STOP_RESTART] = "restart",
        [STOP_HISTORY_START] = "entry",
    };
    cJSON *body = cJSON_CreateObject();
    cJSON_AddStringToObject(body, "reason", reasons[stop->reason]);
    json_add_integer(body, "threadId", target->id);
    cJSON_AddFalseToObject(body, "allThreadsStopped");
    if (stop->is_past) {
        cJSON_AddTrueToObject(body, "isPast");
    }
    if (stop->breakpoint_ids.count > 0) {
        json_add(body, "hitBreakpointIds",
                 cJSON_CreateIntArray(stop->breakpoint_ids.items, (int)stop->breakpoint_ids.count));
    }
    if (stop->reason == STOP_ERROR || stop->reason == STOP_DATA_BREAKPOINT) {
        cJSON_AddStringToObject(body, "text", text_string(&stop->text));
    }
    if (stop->reason == STOP_DATA_BREAKPOINT || stop->reason == STOP_HISTORY_START) {
        const char *description =
            stop->reason == STOP_HISTORY_START ? history_start : text_string(&stop->text);
        cJSON_AddStringToObject(body, "description", description);
        /* Editors show the description in a narrow heading, if at all. */
        client_notify(target->client, (Location){0}, "%s", description);
    } else if (stop->is_past) {
        cJSON_AddStringToObject(body, "description", "Paused in the past");
    }
    return body;
}

static bool is_stop_over(const Target *target) {
    return !target_is_stopped(target);
}

static void stop(void *context, const Stop *reached) {
    Target *target = context;
    Server *server = target->server;
    server_lock(server);
    target->stop_number = ++server->last_stop;
    if (target_is_stopped(target)) {
        target->wanted_stop = STOP_NONE;
        dispatch_stop_waiting(target->client);
        /* Under the lock, so that the timer's `continued` event cannot overtake it. */
        client_send_event(target->client, "stopped", describe_stop(target, reached));
    }
    server_unlock(server);
    target_serve(target, is_stop_over);
    target_resume(target);
}

static void hold(void *target) {
    stop_timer_start(target);
}

static bool release(void *target) {
    return !stop_timer_end(target);
}

/* A wish to stop on entry is passed on once, and a pause stands until the state has stopped. */
static StopReason take_wanted_stop(void *context) {
    Target *target = context;
    server_lock(target->server);
    StopReason wanted = target->wanted_stop;
    target->wanted_stop = wanted == STOP_PAUSE ? STOP_PAUSE : STOP_NONE;
    server_unlock(target->server);
    return wanted;
}

static bool is_cancelled(void *context) {
    const Target *target = context;
    const StopTimer *timer = &target->stop_timer;
    if (timer->has_expired || target->current) {
        return timer->has_expired || target->current->cancelled;
    }
    const Client *client = target->client;
    return !client || client->has_left || (timer->started != 0 && timer->client != client->id);
}

static void tick(Server *server, uint64_t target_id) {
    Target *target = server_find_target(server, (int64_t)target_id);
    Budget *budget = target ? state_budget(target->state) : NULL;
    if (budget && budget_tick(budget) &&
        !server_post(server, BUDGET_TICK_MILLISECONDS, tick, target_id)) {
        budget_lose_timer(budget);
        engine_interrupt(target_engine(target)); /* A run that needs the timer must end. */
    }
}

static bool start_timer(void *context) {
    const Target *target = context;
    return server_post(target->server, 0, tick, (uint64_t)target->id);
}

static int new_id(void *context) {
    Target *target = context;
    server_lock(target->server);
    int id = target_new_id(target);
    server_unlock(target->server);
    return id;
}

/* ---- Reporting ---- */

static void on_placed(void *context, const Breakpoint *breakpoint, Placement placement) {
    breakpoints_report(((Target *)context)->server, breakpoint, placement);
}

static void on_code_changed(void *context) {
    Server *server = ((Target *)context)->server;
    server_lock(server);
    breakpoints_review_later(server);
    server_unlock(server);
}

static void notify(void *context, Location location, const char *line) {
    const Target *target = context;
    if (target->client) {
        client_notify(target->client, location, "%s", line);
    }
}

static bool admits_error(void *context) {
    return error_log_admits(((Target *)context)->client);
}

static bool wants_crash(void *context, uint64_t place, bool is_fatal) {
    return crash_folder_admits(((Target *)context)->server, place, is_fatal);
}

static void save_crash(void *target, const Stop *stop) {
    crash_folder_save(target, stop);
}

static void capture(void *target, Breakpoint *breakpoint, Frame frame) {
    captures_take(target, breakpoint, frame);
}

static bool wants_output(void *context) {
    return atomic_load_explicit(&((Target *)context)->server->mirrors_output, memory_order_relaxed);
}

/* Output goes to a client from its attach on, which the state may not have seen yet. */
static void on_output(void *context, Location location, bool is_error, const char *bytes,
                      size_t length) {
    Server *server = ((Target *)context)->server;
    server_lock(server);
    Client *client = server->mirrors_output ? client_retain(server->client) : NULL;
    Encoding encoding = client ? client->encoding : (Encoding){0};
    server_unlock(server);
    if (client) {
        Text decoded = {0};
        if (encoding.name[0]) {
            text_append_decoded(&decoded, &encoding, bytes, length);
            bytes = text_string(&decoded);
            length = decoded.length;
        }
        client_send_output(client, is_error ? "stderr" : "stdout", location, bytes, length);
        text_free(&decoded);
    }
    client_release(client);
}

static void on_closing(void *target) {
    target_close(target);
}

const Frontend dap_frontend = {
    .serve = serve,
    .stop = stop,
    .hold = hold,
    .release = release,
    .wanted_stop = take_wanted_stop,
    .is_cancelled = is_cancelled,
    .start_timer = start_timer,
    .new_id = new_id,
    .placed = on_placed,
    .code_changed = on_code_changed,
    .notify = notify,
    .admits_error = admits_error,
    .wants_crash = wants_crash,
    .save_crash = save_crash,
    .capture = capture,
    .wants_output = wants_output,
    .output = on_output,
    .closing = on_closing,
};

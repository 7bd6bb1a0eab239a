#include "dap/target.h"

#include <assert.h>

#include "core/control/instructions.h"
#include "dap/breakpoints.h"
#include "dap/dispatch.h"
#include "dap/frontend.h"

/* ---- Coming and going ---- */

static void announce(const Target *target, const char *reason) {
    const Client *client = target->server->client;
    if (client && client->is_attached) {
        cJSON *body = cJSON_CreateObject();
        cJSON_AddStringToObject(body, "reason", reason);
        json_add_integer(body, "threadId", target->id);
        client_send_event(client, "thread", body);
    }
}

Target *target_open(Server *server, lua_State *thread) {
    Target *target = target_of(thread);
    if (target || !(target = calloc(1, sizeof *target))) {
        return target;
    }
    target->server = server;
    target->state = state_open(thread, server->sources, &dap_frontend, target);
    if (!target->state) {
        free(target);
        return NULL;
    }
    uv_cond_init(&target->woken);
    server_lock(server);
    target->id = ++server->last_target_id;
    if (ARRAY_PUSH(&server->targets, target)) {
        announce(target, "started");
    }
    if (server->client && server->client->pauses_first_target) {
        server->client->pauses_first_target = false;
        target->wanted_stop = STOP_PAUSE;
        target->pause_time = server->client->first_pause_time;
    }
    server_unlock(server);
    state_join(target->state, thread, target->id);
    return target;
}

void target_close(Target *target) {
    Server *server = target->server;
    server_lock(server);
    assert(!target->current && target->stop_number == 0);
    for (size_t index = 0; index < server->targets.count; index++) {
        if (server->targets.items[index] == target) {
            ARRAY_REMOVE(&server->targets, index);
            break;
        }
    }
    dispatch_withdraw(target, "the Lua state has closed");
    dispatch_answer_due(server);
    announce(target, "exited");
    server_unlock(server);
    client_release(target->client);
    wake_close(&target->wake);
    uv_cond_destroy(&target->woken);
    ARRAY_FREE(&target->ids);
    free(target);
}

void target_after_fork(Target *target) {
    uv_cond_init(&target->woken);
    target->is_waiting = false; /* Its thread may not have come along. */
    target->awaits_client = target->has_hook_check = false;
    budget_lose_timer(state_budget(target->state));
    wake_renew(&target->wake);
}

/* ---- Waking ---- */

bool target_is_stopped(const Target *target) {
    return target->stop_number != 0 && !target->stop_timer.has_expired &&
           client_find(target->server, target->stop_timer.client);
}

void target_wake(Target *target) {
    uv_cond_signal(&target->woken);
    if (!target_is_stopped(target)) {
        engine_interrupt(target_engine(target));
        wake_signal(&target->wake);
    }
}

int target_descriptor(Target *target) {
    server_lock(target->server);
    int descriptor = wake_open(&target->wake);
    server_unlock(target->server);
    return descriptor;
}

void target_set_awaiting(Target *target, bool awaits_client) {
    server_lock(target->server);
    target->awaits_client = awaits_client;
    target->releases_before_wait = target->server->releases;
    server_unlock(target->server);
}

/* ---- Serving ---- */

static StateSettings read_settings(const Target *target) {
    const Server *server = target->server;
    const Client *client = server->client;
    if (!client) {
        return (StateSettings){.is_listening = server->is_listening,
                               .saves_crashes = server->crash_folder != NULL,
                               .history_megabytes = server->limits.history_megabytes};
    }
    return (StateSettings){
        .client = client->id,
        .is_attached = client->is_attached,
        .is_listening = server->is_listening,
        .was_awaited = client->was_awaited,
        .saves_crashes = server->crash_folder != NULL,
        .shows_raw_values = client->shows_raw_values,
        .encoding = client->encoding,
        .rebinds = client->rebind_at > target->settings_applied,
        .surveys = client->survey_at > target->settings_applied,
        .history_megabytes = client->history_megabytes,
        .breakpoints = breakpoints_retain_all(client),
    };
}

static void check_hooks(Server *server, uint64_t target_id) {
    enum {
        INTERVAL_MILLISECONDS = 50
    };
    Target *target = server_find_target(server, (int64_t)target_id);
    if (target) {
        target->has_hook_check = engine_check_hooks(target_engine(target)) &&
                                 server_post(server, INTERVAL_MILLISECONDS, check_hooks, target_id);
    }
}

/* Called with the lock, which it gives up meanwhile. */
static void apply_settings(Target *target) {
    Server *server = target->server;
    uint64_t change = server->settings;
    StateSettings settings = read_settings(target);
    client_release(target->client);
    target->client = client_retain(server->client);
    server_unlock(server);

    state_apply(target->state, &settings);
    breakpoints_release_all(&settings.breakpoints);

    server_lock(server);
    target->settings_applied = change;
    if (!target->has_hook_check && engine_needs_hook_checks(target_engine(target))) {
        check_hooks(server, (uint64_t)target->id);
    }
    if (target->is_idle) {
        target->is_idle = false;
        breakpoints_review_later(server);
    }
    dispatch_answer_due(server);
}

void target_resume(Target *target) {
    server_lock(target->server);
    bool was_stopped = target->stop_number != 0;
    target->stop_number = 0;
    target->ids.count = 0;
    if (was_stopped && target->wanted_stop == STOP_PAUSE) {
        target_wake(target);
    }
    server_unlock(target->server);
    state_resume(target->state);
}

/* Called with the lock, which it gives up meanwhile. */
static void serve_request(Target *target) {
    Server *server = target->server;
    Request *request = target->current = target->queue;
    target->queue = request->next;
    bool succeeded = dispatch_is_allowed(request);
    server_unlock(server);

    succeeded = succeeded && dispatch_run(request);
    if (target->stop_number == 0 || (succeeded && request->row->place == REQUEST_RESUMING)) {
        target_resume(target);
    }
    server_lock(server);
    target->current = NULL;
    if (dispatch_pass_on(request, &succeeded)) {
        return;
    }
    server_unlock(server);

    dispatch_answer(request, succeeded);
    server_lock(server);
}

void target_serve(Target *target, bool (*is_done)(const Target *target)) {
    Server *server = target->server;
    server_lock(server);
    assert(!target->current && target->settings_applied <= server->settings);
    target->is_waiting = is_done != NULL;
    for (;;) {
        if (target->settings_applied != server->settings) {
            apply_settings(target);
        } else if (target->queue) {
            serve_request(target);
        } else if (is_done && !is_done(target)) {
            uv_cond_wait(&target->woken, &server->lock);
        } else {
            break;
        }
    }
    target->is_waiting = false;
    if (target->wanted_stop != STOP_PAUSE) {
        wake_clear(&target->wake);
    }
    server_unlock(server);
}

/* ---- Ids ---- */

int target_new_id(Target *target) {
    Server *server = target->server;
    if (server->last_reference == INT32_MAX) {
        return 0;
    }
    int id = ++server->last_reference;
    if (target->ids.count > 0 && target->ids.items[target->ids.count - 1].last == id - 1) {
        return target->ids.items[target->ids.count - 1].last = id;
    }
    return ARRAY_PUSH(&target->ids, (IdRange){id, id}) ? id : 0;
}

bool target_has_issued(const Target *target, uint64_t id) {
    for (size_t index = 0; index < target->ids.count; index++) {
        IdRange range = target->ids.items[index];
        if ((uint64_t)range.first <= id && id <= (uint64_t)range.last) {
            return true;
        }
    }
    return instruction_address_is_of(target->id, id);
}

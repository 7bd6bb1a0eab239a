#include "dap/server.h"

#include <assert.h>

#include "dap/breakpoints.h"
#include "dap/crash_folder.h"
#include "dap/dispatch.h"
#include "dap/error_log.h"
#include "dap/snapshot_requests.h"
#include "platform/life_cycle.h"

Server *server_create(void (*at_safe_point)(void)) {
    Server *server = calloc(1, sizeof *server);
    if (!server || uv_mutex_init(&server->lock) < 0 || !(server->sources = sources_create())) {
        free(server);
        return NULL;
    }
    server->at_safe_point = at_safe_point;
    return server;
}

void server_settings_changed(Server *server) {
    server->settings++;
    for (size_t index = 0; index < server->targets.count; index++) {
        target_wake(server->targets.items[index]);
    }
}

Target *server_find_target(const Server *server, int64_t id) {
    for (size_t index = 0; index < server->targets.count; index++) {
        if (server->targets.items[index]->id == id) {
            return server->targets.items[index];
        }
    }
    return NULL;
}

void server_set_limits(Server *server, ProgramLimits limits) {
    server_lock(server);
    server->limits = limits;
    server_settings_changed(server);
    server_unlock(server);
}

typedef struct PostedTask {
    Server *server;
    void (*run)(Server *server, uint64_t number);
    uint64_t number;
} PostedTask;

static void run_task(void *argument) {
    PostedTask *task = argument;
    server_lock(task->server);
    task->run(task->server, task->number);
    server_unlock(task->server);
    free(task);
}

bool server_post(Server *server, uint64_t milliseconds,
                 void (*task)(Server *server, uint64_t number), uint64_t number) {
    PostedTask *posted = server->network ? malloc(sizeof *posted) : NULL;
    if (!posted) {
        return false;
    }
    *posted = (PostedTask){server, task, number};
    if (network_post(server->network, milliseconds, run_task, posted)) {
        return true;
    }
    free(posted);
    return false;
}

/* ---- Clients coming and going ---- */

static void add_observer(Server *server, ClientId id) {
    Client *observer = client_create(server, id);
    if (!observer) {
        return;
    }
    observer->is_observer = true;
    if (!ARRAY_PUSH(&server->observers, observer)) {
        observer->has_left = true;
        client_release(observer);
    }
}

static void forget_observer(Server *server, size_t index) {
    Client *observer = server->observers.items[index];
    observer->has_left = true;
    dispatch_abandon_all(observer);
    ARRAY_REMOVE(&server->observers, index);
    client_release(observer);
}

static void on_connected(void *context, ClientId id, bool is_observer) {
    Server *server = context;
    server_lock(server);
    if (is_observer) {
        add_observer(server, id);
    } else {
        assert(!server->client);
        server->client = client_create(server, id);
        server_settings_changed(server);
    }
    if (!client_find_any(server, id)) {
        network_disconnect(server->network, id);
    }
    server_unlock(server);
}

/* Only this thread changes the clients, so it needs no lock to read them. */
static void on_request(void *context, ClientId id, cJSON *message) {
    Server *server = context;
    Client *client = client_find_any(server, id);
    if (client) {
        dispatch_request(client, message);
    } else {
        network_send(server->network, id, message_error(message, "not enough memory"));
        cJSON_Delete(message);
    }
}

static void forget_client(Server *server) {
    Client *client = server->client;
    if (!client) {
        return;
    }
    client->has_left = true;
    dispatch_abandon_all(client);
    breakpoints_clear(client);
    sources_detach(server->sources);
    for (size_t index = 0; index < server->targets.count; index++) {
        server->targets.items[index]->wanted_stop = STOP_NONE;
    }
    server->client = NULL;
    server->mirrors_output = false;
    server->is_held = false;
    client_release(client);
    server_settings_changed(server);
}

static void on_gone(void *context, ClientId id) {
    Server *server = context;
    server_lock(server);
    if (client_find(server, id)) {
        server->invitation = (Invitation){0};
        forget_client(server);
    }
    for (size_t index = 0; index < server->observers.count; index++) {
        if (server->observers.items[index]->id == id) {
            forget_observer(server, index);
        }
    }
    server_unlock(server);
}

void server_update_listening(Server *server) {
    server_lock(server);
    server->is_listening = network_port(server->network) != 0;
    server->is_held = server->is_held && server->is_listening;
    server_settings_changed(server);
    server_unlock(server);
}

static void on_stopped(void *server) {
    server_update_listening(server);
}

static void on_abandoned(void *context) {
    Server *server = context;
    server_lock(server);
    server->invitation = (Invitation){0};
    server->is_held = false;
    server_settings_changed(server);
    server_unlock(server);
}

void server_hold_for(Server *server, const Invitation *invitation) {
    server_lock(server);
    server->invitation = *invitation;
    server->is_held = network_announce(server->network, invitation);
    server_settings_changed(server);
    server_unlock(server);
}

bool server_create_network(Server *server) {
    static const NetworkHandlers handlers = {on_connected, on_request, on_gone, on_stopped,
                                             on_abandoned};
    if (!server->network) {
        server->network = network_create(&handlers, server);
    }
    return server->network != NULL;
}

/* ---- The process ending or forking ---- */

void server_announce_end(Server *server) {
    server_lock(server);
    if (server->client) {
        client_send_event(server->client, "terminated", NULL);
    }
    for (size_t index = 0; index < server->observers.count; index++) {
        client_send_event(server->observers.items[index], "terminated", NULL);
    }
    server_unlock(server);
}

void server_announce_exit(Server *server, int status) {
    snapshot_await_readers(server);
    server_lock(server);
    if (server->client) {
        dispatch_stop_waiting(server->client);
        error_log_flush(server->client);
    }
    int code = 0;
    if (server->client && life_cycle_exit_code(status, &code)) {
        cJSON *body = cJSON_CreateObject();
        cJSON_AddNumberToObject(body, "exitCode", code);
        client_send_event(server->client, "exited", body);
    }
    server_unlock(server);
    server_announce_end(server);
}

void server_before_fork(Server *server) {
    server_lock(server);
    sources_before_fork(server->sources);
    engine_before_fork();
}

void server_after_fork_in_parent(Server *server) {
    engine_after_fork(false);
    sources_after_fork(server->sources);
    server_unlock(server);
}

bool server_after_fork_in_child(Server *server) {
    engine_after_fork(true);
    sources_after_fork(server->sources);
    for (size_t index = 0; index < server->targets.count; index++) {
        target_after_fork(server->targets.items[index]);
    }
    crash_folder_after_fork(server);
    server->sampler = NULL; /* Threads that have not come along may have been using it. */
    bool was_listening = server->is_listening;
    server->is_listening = false;
    server->is_held = false;
    forget_client(server);
    while (server->observers.count > 0) {
        forget_observer(server, 0);
    }
    if (was_listening || server->invitation.text[0]) {
        server_settings_changed(server);
    }
    server_unlock(server);
    return was_listening;
}

/* Sends samples to the clients that are profiling. All of it runs on the network thread, which
 * alone uses the server's sampler and changes its clients, so it needs no lock. */
#include "dap/handlers.h"
#include "stacks/inside_sampler.h"

static size_t list_profiling_clients(const Server *server, Client *clients[1 + OBSERVER_LIMIT]) {
    size_t count = 0;
    for (size_t index = 0; index <= server->observers.count; index++) {
        Client *client = index == 0 ? server->client : server->observers.items[index - 1];
        if (client && client->is_profiling) {
            clients[count++] = client;
        }
    }
    return count;
}

static void stop_sampling(Server *server) {
    inside_sampler_stop(server->sampler);
    server->sampler = NULL;
}

/* Gives whether any client is profiling. A batch that memory was too short for has gaps. */
static bool send_samples(Server *server) {
    Client *clients[1 + OBSERVER_LIMIT];
    size_t count = list_profiling_clients(server, clients);
    cJSON *batch = inside_sampler_collect(server->sampler);
    bool is_worth_sending = cJSON_GetArraySize(json_member(batch, "samples")) > 0 ||
                            json_integer(batch, "microseconds", 0) > 0;
    if (!json_take_memory_failure() && is_worth_sending) {
        for (size_t index = 0; index < count; index++) {
            client_send_event(clients[index], "moonstep/samples", cJSON_Duplicate(batch, true));
        }
    }
    cJSON_Delete(batch);
    return count > 0;
}

static void on_collection_due(Server *server, uint64_t ticket) {
    if (!server->sampler || ticket != server->sampler_ticket) {
        return;
    }
    server_unlock(server);
    if (!send_samples(server) ||
        !server_post(server, COLLECT_MILLISECONDS, on_collection_due, ticket)) {
        stop_sampling(server);
    }
    server_lock(server);
}

static bool start_sampling(Request *request) {
    Server *server = request->server;
    server->sampler = inside_sampler_start(&request->error);
    if (server->sampler &&
        !server_post(server, COLLECT_MILLISECONDS, on_collection_due, ++server->sampler_ticket)) {
        stop_sampling(server);
        return request_fail(request, "not enough memory");
    }
    return server->sampler != NULL;
}

/* What has been sampled so far goes first, to those who were profiling then. */
bool handle_profile(Request *request) {
    Server *server = request->server;
    bool is_enabled = argument_boolean(request_arguments(request), "enabled", true);
    if (request_has_failed(request)) {
        return false;
    }
    if (server->sampler) {
        send_samples(server);
    } else if (is_enabled && !start_sampling(request)) {
        return false;
    }
    request->client->is_profiling = is_enabled;
    Client *clients[1 + OBSERVER_LIMIT];
    if (server->sampler && list_profiling_clients(server, clients) == 0) {
        stop_sampling(server);
    }
    return true;
}

#include "dap/client.h"

#include <assert.h>

static void send_source_event(void *client, const char *event, cJSON *body) {
    client_send_event(client, event, body);
}

Client *client_create(Server *server, ClientId id) {
    Client *client = malloc(sizeof *client);
    if (client) {
        *client = (Client){
            .server = server,
            .id = id,
            .references = 1,
            .source_events = {send_source_event, client},
            .history_megabytes = server->limits.history_megabytes,
        };
    }
    return client;
}

Client *client_retain(Client *client) {
    if (client) {
        client->references++;
    }
    return client;
}

void client_release(Client *client) {
    if (client && --client->references == 0) {
        assert(client->has_left && !client->held && client->breakpoints.count == 0);
        free(client);
    }
}

Client *client_find_any(const Server *server, ClientId id) {
    for (size_t index = 0; index < server->observers.count; index++) {
        if (server->observers.items[index]->id == id) {
            return server->observers.items[index];
        }
    }
    return client_find(server, id);
}

void client_send_event(const Client *client, const char *event, cJSON *body) {
    network_send(client->server->network, client->id, message_event(event, body));
}

void client_send_output(const Client *client, const char *category, Location location,
                        const char *bytes, size_t length) {
    if (!network_admit_output(client->server->network, client->id, length)) {
        return;
    }
    cJSON *body = cJSON_CreateObject();
    cJSON_AddStringToObject(body, "category", category);
    json_add_bytes(body, "output", bytes, length);
    if (location.chunk) {
        client_add_location(client, body, "source", location);
    }
    client_send_event(client, "output", body);
}

void client_notify(const Client *client, Location location, const char *format, ...) {
    Text line = {0};
    va_list arguments;
    va_start(arguments, format);
    text_format_line(&line, format, arguments);
    va_end(arguments);
    client_send_output(client, "console", location, text_string(&line), line.length);
    text_free(&line);
}

void client_add_position(const Client *client, cJSON *object, SourcePosition position) {
    json_add_integer(object, "line", position.line + client->line_offset);
    if (position.column > 0) {
        json_add_integer(object, "column", position.column + client->column_offset);
    }
}

void client_add_location(const Client *client, cJSON *object, const char *source_member,
                         Location location) {
    Sources *sources = client->server->sources;
    SourcePlace place = sources_place(sources, location.chunk, location.position);
    json_add(object, source_member, dap_sources_describe(sources, location.chunk, place.original));
    client_add_position(client, object, place.position);
}

#include "network/sending.h"

#include "dap/framing.h"

/* ---- Any thread ---- */

/* Under the lock: the client's outbox, or NULL if nothing more may be sent to it. */
static Outbox *find_outbox(Network *network, ClientId client) {
    for (size_t index = 0; index < CLIENT_LIMIT; index++) {
        Peer *peer = network->run.clients[index];
        if (peer && peer->id == client && !peer->outbox.wants_close) {
            return &peer->outbox;
        }
    }
    return NULL;
}

/* A response that cannot be sent whole becomes an error. For anything else the text is left failed,
 * which drops the client: it could wait for ever for an event that was lost. */
static void print_whole(Text *json, const cJSON *message) {
    if (json_take_memory_failure()) {
        json->failed = true;
    } else {
        json_print(json, message);
    }
    if (!json->failed && json->length + FRAME_HEADER_LIMIT <= RESPONSE_SIZE_LIMIT) {
        return;
    }
    const char *reason = json->failed ? "not enough memory" : "the response is too large to send";
    text_free(json);
    json->failed = true;
    if (message_is(message, "response", NULL)) {
        cJSON *request = message_request(json_string(message, "command", ""), NULL);
        cJSON_AddNumberToObject(request, "seq", (double)json_integer(message, "request_seq", 0));
        cJSON *failure = message_error(request, reason);
        json->failed = json_take_memory_failure();
        json_print(json, failure);
        cJSON_Delete(failure);
        cJSON_Delete(request);
    }
}

void network_send(Network *network, ClientId client, cJSON *message) {
    Text json = {0};
    print_whole(&json, message);
    uv_mutex_lock(&network->lock);
    Outbox *outbox = find_outbox(network, client);
    if (outbox) {
        if (message_is(message, "response", NULL)) {
            pending_remove(&outbox->pending, json_integer(message, "request_seq", 0));
        }
        /* If frames are waiting, the thread has already been woken for them. */
        bool was_empty = outbox->frames.length == 0;
        outbox_add(outbox, &json);
        if (was_empty) {
            network_wake(network);
        }
    }
    uv_mutex_unlock(&network->lock);
    text_free(&json);
    cJSON_Delete(message);
}

bool network_admit_output(Network *network, ClientId client, size_t length) {
    uv_mutex_lock(&network->lock);
    Outbox *outbox = find_outbox(network, client);
    bool is_admitted = outbox && outbox_admit_output(outbox, length);
    if (outbox && !is_admitted && outbox->dropped_writes == 1) {
        network_wake(network);
    }
    uv_mutex_unlock(&network->lock);
    return is_admitted;
}

void network_disconnect(Network *network, ClientId client) {
    uv_mutex_lock(&network->lock);
    Outbox *outbox = find_outbox(network, client);
    if (outbox) {
        outbox->wants_close = true;
        network_wake(network);
    }
    uv_mutex_unlock(&network->lock);
}

/* ---- The network thread ---- */

void sending_deliver(Peer *peer) {
    Network *network = peer->network;
    uv_mutex_lock(&network->lock);
    Text frames = outbox_take(&peer->outbox, connection_backlog(peer->connection));
    bool wants_close = peer->outbox.wants_close;
    uv_mutex_unlock(&network->lock);

    connection_send_frames(peer->connection, &frames);
    if (wants_close) {
        connection_close(peer->connection);
    }

    uv_mutex_lock(&network->lock);
    peer->outbox.backlog = connection_backlog(peer->connection);
    if (peer->outbox.backlog == 0 && peer->outbox.dropped_writes > 0) {
        network_wake(network);
    }
    uv_mutex_unlock(&network->lock);
}

void sending_send_now(Peer *peer, cJSON *message) {
    Text json = {0};
    print_whole(&json, message);
    uv_mutex_lock(&peer->network->lock);
    outbox_add(&peer->outbox, &json);
    uv_mutex_unlock(&peer->network->lock);
    text_free(&json);
    cJSON_Delete(message);
    sending_deliver(peer);
}

bool sending_expect_response(Peer *peer, const cJSON *request) {
    assert(peer->state == PEER_CLIENT);
    /* These are how a client gets out of having too much pending. */
    bool is_exempt =
        message_is(request, "request", "cancel") || message_is(request, "request", "disconnect");
    PendingRequest entry = {json_integer(request, "seq", 0), pending_size_of(request)};
    Text reason = {0};
    uv_mutex_lock(&peer->network->lock);
    bool is_served = !peer->outbox.wants_close &&
                     (is_exempt || pending_add(&peer->outbox.pending, entry, &reason));
    uv_mutex_unlock(&peer->network->lock);
    if (reason.length > 0 || reason.failed) {
        const char *text = reason.failed ? "not enough memory" : text_string(&reason);
        sending_send_now(peer, message_error(request, text));
    }
    text_free(&reason);
    return is_served;
}

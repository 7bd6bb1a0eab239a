#include "network/admission.h"

#include <string.h>

#include "network/sending.h"
#include "platform/peer.h"

static void remove_peer(NetworkRun *run, const Peer *peer) {
    for (size_t index = 0; index < run->peer_count; index++) {
        if (run->peers[index] == peer) {
            array_remove((void *)run->peers, &run->peer_count, index, sizeof(Peer *));
            return;
        }
    }
}

static void refuse(Peer *peer, const char *reason) {
    assert(peer->state != PEER_CLIENT);
    peer->state = PEER_DISMISSED;
    log_refusal(&peer->network->run.refusals, "refused", &peer->address, reason);
    connection_refuse(peer->connection, reason);
}

/* ---- Clients ---- */

static void release_client(Peer *client) {
    Network *network = client->network;
    assert(client->state == PEER_CLIENT);
    client->state = PEER_DISMISSED;
    uv_mutex_lock(&network->lock);
    for (size_t index = 0; index < CLIENT_LIMIT; index++) {
        if (network->run.clients[index] == client) {
            network->run.clients[index] = NULL;
        }
    }
    network_wake(network); /* A temporary port can close now. */
    uv_mutex_unlock(&network->lock);
    if (!network->run.is_exiting) {
        network->handlers->gone(network->context, client->id);
    }
}

/* An editor that restarts can be back before the loop has seen it leave. */
static void release_client_if_leaving(Peer *client) {
    if (client) {
        sending_deliver(client);
        if (connection_is_ending(client->connection)) {
            connection_close(client->connection);
            release_client(client);
        }
    }
}

/* The place for a new client, or NULL if all of its kind are taken. */
static Peer **find_place(NetworkRun *run, bool is_observer) {
    size_t first = is_observer ? DEBUGGING_CLIENT + 1 : DEBUGGING_CLIENT;
    size_t end = is_observer ? CLIENT_LIMIT : DEBUGGING_CLIENT + 1;
    for (size_t index = first; index < end; index++) {
        release_client_if_leaving(run->clients[index]);
        if (!run->clients[index]) {
            return &run->clients[index];
        }
    }
    return NULL;
}

static void try_to_attach(Peer *peer, const cJSON *request) {
    Network *network = peer->network;
    bool is_observer = message_is(request, "request", "moonstep/observe");
    Peer **place = find_place(&network->run, is_observer);
    uv_mutex_lock(&network->lock);
    const char *obstacle = NULL;
    char refusal[REFUSAL_CAPACITY];
    if (network->refusal[0]) {
        obstacle = memcpy(refusal, network->refusal, sizeof refusal);
    } else if (peer->token_version != network->token_version) {
        obstacle = "the server needs its token, which was set after this connection was made";
    } else if (!place) {
        obstacle = is_observer ? "too many clients are observing" : "another client is attached";
    } else {
        peer->state = PEER_CLIENT;
        peer->id = ++network->last_client;
        *place = peer;
        /* A port that was opened for an invited debugger goes on waiting for that one. */
        network->run.may_close |= !is_observer || network->run.lifetime == PORT_TEMPORARY;
    }
    uv_mutex_unlock(&network->lock);
    if (obstacle) {
        sending_send_now(peer, message_error(request, obstacle));
        refuse(peer, obstacle);
    } else {
        network->handlers->connected(network->context, peer->id, is_observer);
    }
}

/* ---- A peer's connection ---- */

static void on_opened(void *context) {
    Peer *peer = context;
    assert(peer->state == PEER_UNPROVEN);
    peer->state = PEER_TRUSTED;
}

static void on_message(void *context, cJSON *message) {
    Peer *peer = context;
    Network *network = peer->network;
    bool is_request = message_is(message, "request", NULL) && !network->run.is_exiting;
    if (is_request && peer->state == PEER_TRUSTED) {
        try_to_attach(peer, message);
    }
    if (is_request && peer->state == PEER_CLIENT && sending_expect_response(peer, message)) {
        network->handlers->request(network->context, peer->id, message);
    } else {
        cJSON_Delete(message);
    }
}

static void on_drained(void *context) {
    sending_deliver(context);
}

static void on_send(void *context, cJSON *message) {
    sending_send_now(context, message);
}

static void on_closed(void *context, const char *reason) {
    Peer *peer = context;
    NetworkRun *run = &peer->network->run;
    bool is_client = peer->state == PEER_CLIENT;
    if (reason && peer->state != PEER_DISMISSED) {
        log_refusal(&run->refusals, is_client ? "dropped" : "refused", &peer->address, reason);
    }
    if (is_client) {
        release_client(peer);
    }
    remove_peer(run, peer);
    outbox_free(&peer->outbox);
    free(peer);
}

void admission_close_all(Network *network) {
    for (size_t index = 0; index < network->run.peer_count; index++) {
        Peer *peer = network->run.peers[index];
        if (peer->state == PEER_CLIENT) {
            sending_deliver(peer);
            connection_close(peer->connection);
        } else {
            connection_abort(peer->connection, NULL);
        }
    }
}

/* ---- Arrivals ---- */

/* The higher, the sooner it loses its place. One host that floods the port evicts only its own. */
static size_t eviction_rank(const NetworkRun *run, const Peer *peer) {
    if (peer->state != PEER_UNPROVEN) {
        return (size_t[]){
            [PEER_CLIENT] = 0, [PEER_TRUSTED] = 1, [PEER_DISMISSED] = SIZE_MAX}[peer->state];
    }
    size_t from_same_host = 0;
    for (size_t index = 0; index < run->peer_count; index++) {
        const Peer *other = run->peers[index];
        from_same_host +=
            other->state == PEER_UNPROVEN && strcmp(other->address.host, peer->address.host) == 0;
    }
    return from_same_host;
}

static void make_room(NetworkRun *run) {
    Peer *victim = run->peers[0];
    for (size_t index = 1; index < run->peer_count; index++) {
        if (eviction_rank(run, run->peers[index]) > eviction_rank(run, victim)) {
            victim = run->peers[index];
        }
    }
    assert(victim->state != PEER_CLIENT);
    remove_peer(run, victim);
    connection_abort(victim->connection, "it was idle, and too many connections were waiting");
}

static PeerIdentity identify(const uv_tcp_t *socket) {
    struct sockaddr_storage peer = {0};
    struct sockaddr_storage local = {0};
    if (uv_tcp_getpeername(socket, (struct sockaddr *)&peer, &(int){sizeof peer}) != 0 ||
        uv_tcp_getsockname(socket, (struct sockaddr *)&local, &(int){sizeof local}) != 0) {
        return (PeerIdentity){.verdict = PEER_HAS_CLOSED};
    }
    return peer_identify(&peer, &local);
}

/* Without a token, only a user who could control the process anyway is admitted. */
static void check_identity(Peer *peer, bool is_remote) {
    PeerIdentity identity = identify(connection_socket(peer->connection));
    Text reason = {0};
    if (is_remote) {
        text_append_string(&reason, "a remote client needs a token");
    } else if (identity.verdict == PEER_IS_STRANGER) {
        text_format(&reason, "the connection belongs to another user (uid %u)", identity.user);
    } else if (identity.verdict == PEER_IS_PARTIAL_OWNER) {
        text_format(&reason,
                    "the connection belongs to another user (uid %u): the process's real, "
                    "effective and saved users differ, so attach as root or set a token",
                    identity.user);
    } else if (identity.verdict == PEER_IS_LESS_TRUSTED) {
        text_append_string(&reason, "the process has more privileges than the client: attach as an "
                                    "administrator or set a token");
    } else if (identity.verdict == PEER_HAS_CLOSED) {
        text_append_string(&reason, "the peer closed the connection before its owner was checked");
    } else if (identity.verdict == PEER_IS_UNKNOWN) {
        text_format(&reason,
                    "the kernel cannot say who owns the connection (%s): set MOONSTEP_TOKEN",
                    uv_strerror(identity.status));
    }
    if (is_remote || identity.verdict != PEER_IS_OWNER) {
        refuse(peer, text_string(&reason));
    }
    text_free(&reason);
}

bool admission_receive(void *context, uv_stream_t *socket) {
    static const ConnectionHandlers handlers = {.opened = on_opened,
                                                .message = on_message,
                                                .drained = on_drained,
                                                .closed = on_closed,
                                                .send = on_send};
    Network *network = context;
    NetworkRun *run = &network->run;
    Peer *peer = calloc(1, sizeof *peer);
    if (!peer) {
        return false;
    }
    uv_mutex_lock(&network->lock);
    bool has_token = network->token != NULL;
    peer->network = network;
    peer->token_version = network->token_version;
    peer->connection = connection_accept(socket, network->token, &handlers, peer);
    uv_mutex_unlock(&network->lock);
    if (!peer->connection) {
        free(peer);
        return false;
    }
    struct sockaddr_storage endpoint = {0};
    int status = uv_tcp_getpeername(connection_socket(peer->connection),
                                    (struct sockaddr *)&endpoint, &(int){sizeof endpoint});
    peer->address = endpoint_address(&endpoint);
    if (run->peer_count == PEER_LIMIT) {
        make_room(run);
    }
    run->peers[run->peer_count++] = peer;
    if (!has_token) {
        check_identity(peer, status == 0 && !endpoint_is_loopback(&endpoint));
    }
    return true;
}

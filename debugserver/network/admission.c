#include "network/admission.h"

#include <string.h>

#include "network/descriptors.h"
#include "network/identity.h"
#include "network/log.h"
#include "network/outbox.h"
#include "text/array.h"
#include "transport/connection.h"

typedef enum Standing {
    PEER_UNPROVEN,
    PEER_TRUSTED,
    PEER_CLIENT,
    PEER_DISMISSED, /* Closing, with nothing more to log. */
} Standing;

typedef struct Peer {
    Connection *connection;
    Standing standing;
    Address address;
    int ticket;
    int64_t last_sequence; /* Of what was sent to it before it became the client. */
} Peer;

static struct {
    const char *token;
    const NetworkHandlers *handlers; /* NULL once the process is exiting. */
    Peer *peers[PEER_LIMIT];         /* Oldest first. */
    size_t peer_count;
    Peer *client;
    ClientId client_id;
    uv_timer_t stop_timer;
} admission;

static void unlist(const Peer *peer) {
    for (size_t index = 0; index < admission.peer_count; index++) {
        if (admission.peers[index] == peer) {
            array_remove((void *)admission.peers, &admission.peer_count, index, sizeof(Peer *));
            return;
        }
    }
}

static void refuse(Peer *peer, const char *reason) {
    peer->standing = PEER_DISMISSED;
    log_refusal("refused", &peer->address, reason);
    connection_refuse(peer->connection, reason);
}

/* The client */

static void release_client(void) {
    admission.client->standing = PEER_DISMISSED;
    admission.client = NULL;
    outbox_detach();
    if (admission.handlers) {
        admission.handlers->gone(admission.client_id);
    }
}

static void try_to_attach(Peer *peer, const cJSON *request) {
    /* An editor that restarts can be back before the loop has seen it leave. */
    if (admission.client && outbox_is_ending()) {
        connection_close(admission.client->connection);
        release_client();
    }
    if (admission.client) {
        const char *reason = "another client is attached";
        connection_send(peer->connection, message_error(request, reason));
        refuse(peer, reason);
        return;
    }
    peer->standing = PEER_CLIENT;
    admission.client = peer;
    admission.client_id = outbox_attach(peer->connection, peer->last_sequence);
    admission.handlers->connected(admission.client_id);
}

/* A peer's connection */

static void on_opened(void *context) {
    Peer *peer = context;
    peer->standing = PEER_TRUSTED;
}

static void on_message(void *context, cJSON *message) {
    Peer *peer = context;
    if (peer->standing == PEER_TRUSTED && message_is(message, "request", NULL)) {
        try_to_attach(peer, message);
    }
    if (peer->standing == PEER_CLIENT && message_is(message, "request", NULL) &&
        outbox_expect_response(message)) {
        admission.handlers->request(admission.client_id, message);
    } else {
        cJSON_Delete(message);
    }
}

static void on_drained(void *context) {
    if (context == admission.client) {
        outbox_deliver();
    }
}

static void on_send(void *context, cJSON *message) {
    Peer *peer = context;
    if (peer == admission.client) {
        outbox_send_now(message);
    } else {
        peer->last_sequence = connection_send(peer->connection, message);
    }
}

static void on_closed(void *context, const char *reason) {
    Peer *peer = context;
    if (reason && peer->standing != PEER_DISMISSED) {
        log_refusal(peer == admission.client ? "dropped" : "refused", &peer->address, reason);
    }
    if (peer == admission.client) {
        release_client();
    }
    unlist(peer);
    descriptors_unlist(peer->ticket);
    free(peer);
}

/* Arrivals */

/* The higher, the sooner it loses its place. One host that floods the port evicts only its own. */
static size_t expendability(const Peer *peer) {
    if (peer->standing != PEER_UNPROVEN) {
        return (size_t[]){
            [PEER_CLIENT] = 0, [PEER_TRUSTED] = 1, [PEER_DISMISSED] = SIZE_MAX}[peer->standing];
    }
    size_t from_same_host = 0;
    for (size_t index = 0; index < admission.peer_count; index++) {
        const Peer *other = admission.peers[index];
        from_same_host += other->standing == PEER_UNPROVEN &&
                          strcmp(other->address.host, peer->address.host) == 0;
    }
    return from_same_host;
}

static void make_room(void) {
    Peer *victim = admission.peers[0];
    for (size_t index = 1; index < admission.peer_count; index++) {
        if (expendability(admission.peers[index]) > expendability(victim)) {
            victim = admission.peers[index];
        }
    }
    unlist(victim);
    connection_abort(victim->connection, "it was idle, and too many connections were waiting");
}

void admission_receive(uv_loop_t *loop, const Arrival *arrival) {
    static const ConnectionHandlers handlers = {.opened = on_opened,
                                                .message = on_message,
                                                .drained = on_drained,
                                                .closed = on_closed,
                                                .send = on_send};
    Peer *peer = calloc(1, sizeof *peer);
    if (peer) {
        peer->connection =
            connection_accept(loop, arrival->socket, admission.token, &handlers, peer);
    }
    if (!peer || !peer->connection) {
        close(arrival->socket);
        descriptors_unlist(arrival->ticket);
        free(peer);
        return;
    }
    peer->address = endpoint_address(&arrival->endpoint);
    peer->ticket = arrival->ticket;
    if (admission.peer_count == PEER_LIMIT) {
        make_room();
    }
    admission.peers[admission.peer_count++] = peer;

    Text reason = {0};
    if (!admission.token && !identity_is_trusted(arrival->socket, &arrival->endpoint, &reason)) {
        refuse(peer, text_string(&reason));
    }
    text_free(&reason);
}

void admission_start(const char *token, const NetworkHandlers *handlers) {
    memset(&admission, 0, sizeof admission);
    admission.token = token;
    admission.handlers = handlers;
}

static void on_stop_limit(uv_timer_t *timer) {
    (void)timer;
    if (admission.client) {
        connection_abort(admission.client->connection, NULL);
    }
}

void admission_stop(uv_loop_t *loop, bool tell_session) {
    if (!tell_session) {
        admission.handlers = NULL;
    }
    outbox_deliver();
    for (size_t index = 0; index < admission.peer_count; index++) {
        Peer *peer = admission.peers[index];
        if (peer == admission.client) {
            connection_close(peer->connection);
        } else {
            connection_abort(peer->connection, NULL);
        }
    }
    /* It does not keep the loop running, and is closed with whatever else is left. */
    uv_timer_init(loop, &admission.stop_timer);
    uv_timer_start(&admission.stop_timer, on_stop_limit, FLUSH_LIMIT_MILLISECONDS, 0);
    uv_unref((uv_handle_t *)&admission.stop_timer);
}

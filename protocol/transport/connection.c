#include "transport/connection.h"

#include <stdlib.h>

#include "dap/framing.h"
#include "transport/link.h"
#include "transport/tls.h"

typedef enum Role {
    ROLE_CLIENT,
    ROLE_SERVER,
    ROLE_PIPES
} Role;

struct Connection {
    Link link; /* First, so that each converts to the other. */
    Role role;
    const ConnectionHandlers *handlers;
    void *context;
    Framer framer;
    int64_t last_sequence;
    bool has_received;
    Tls *tls;
    Text held; /* Frames that wait for the handshake. */
};

static bool is_open(const Connection *connection) {
    return connection->link.state <= LINK_OPEN;
}

static bool is_shaking_hands(const Connection *connection) {
    return connection->tls && !tls_is_established(connection->tls);
}

/* Sending */

void connection_send_frames(Connection *connection, Text *frames) {
    if (!connection->tls || frames->failed) {
        link_write(&connection->link, frames);
    } else if (is_shaking_hands(connection)) {
        text_append(&connection->held, frames->bytes, frames->length);
    } else {
        Text wire = {0};
        tls_send(connection->tls, frames, &wire);
        link_write(&connection->link, &wire);
    }
    text_free(frames);
}

int64_t connection_send(Connection *connection, cJSON *message) {
    Text json = {0};
    Text frame = {0};
    cJSON_DeleteItemFromObjectCaseSensitive(message, "seq");
    json_print(&json, message);
    cJSON_Delete(message);
    frame_append(&frame, &json, ++connection->last_sequence);
    text_free(&json);
    connection_send_frames(connection, &frame);
    return is_open(connection) ? connection->last_sequence : 0;
}

static void send_handshake(Connection *connection) {
    Text wire = {0};
    tls_take_output(connection->tls, &wire);
    link_write(&connection->link, &wire);
}

size_t connection_backlog(const Connection *connection) {
    return link_backlog(&connection->link) + connection->held.length;
}

/* Ending */

void connection_close(Connection *connection) {
    link_close(&connection->link, NULL);
}

void connection_abort(Connection *connection, const char *reason) {
    link_abort(&connection->link, reason);
}

/* An event needs no request, so nothing from a refused peer has to be parsed to answer it. */
static cJSON *refusal_event(const char *reason) {
    Text line = {0};
    text_format(&line, "moonstep closed the connection: %s\n", reason);
    cJSON *body = cJSON_CreateObject();
    cJSON_AddStringToObject(body, "category", "important");
    cJSON_AddStringToObject(body, "output", text_string(&line));
    cJSON_AddStringToObject(cJSON_AddObjectToObject(body, "data"), "refusal", reason);
    text_free(&line);
    return message_event("output", body);
}

static const char *refusal_in(const cJSON *message) {
    const cJSON *data = json_member(json_member(message, "body"), "data");
    return message_is(message, "event", "output") ? json_string(data, "refusal", NULL) : NULL;
}

static void send_own(Connection *connection, cJSON *message) {
    if (connection->handlers->send) {
        connection->handlers->send(connection->context, message);
    } else {
        connection_send(connection, message);
    }
}

void connection_refuse(Connection *connection, const char *reason) {
    if (is_open(connection) && connection->role != ROLE_CLIENT) {
        send_own(connection, refusal_event(reason));
    }
    link_close(&connection->link, reason);
}

bool connection_is_ending(const Connection *connection) {
    return link_is_ending(&connection->link);
}

static void on_closed(Link *link, const char *reason) {
    Connection *connection = (Connection *)link;
    if (!reason && link->input_ended && is_shaking_hands(connection)) {
        reason = "the peer closed the connection during the TLS handshake";
    }
    connection->handlers->closed(connection->context, reason);
    tls_destroy(connection->tls);
    framer_free(&connection->framer);
    text_free(&connection->held);
    free(connection);
}

/* Receiving */

static void deliver(Connection *connection, cJSON *message) {
    const char *refusal = connection->role == ROLE_CLIENT ? refusal_in(message) : NULL;
    if (refusal) {
        connection_abort(connection, refusal);
        cJSON_Delete(message);
        return;
    }
    if (connection->role == ROLE_SERVER) {
        connection->framer.body_limit = REQUEST_SIZE_LIMIT;
    }
    connection->handlers->message(connection->context, message);
}

static const char *explain(const Text *reason) {
    return reason->failed ? "not enough memory" : text_string(reason);
}

static void read_frame(Connection *connection, MessageFrame frame, Text *reason) {
    size_t value_limit = connection->role == ROLE_SERVER ? REQUEST_VALUE_LIMIT : SIZE_MAX;
    cJSON *message = message_parse(frame.body, frame.length, value_limit, reason);
    if (!message) {
        connection_refuse(connection, explain(reason));
    } else if (reason->length > 0 || reason->failed) {
        send_own(connection, message_error(message, explain(reason)));
        cJSON_Delete(message);
    } else {
        deliver(connection, message);
    }
}

static void read_frames(Connection *connection) {
    FrameStatus status = FRAME_READY;
    while (status == FRAME_READY && is_open(connection)) {
        MessageFrame frame;
        Text reason = {0};
        status = framer_next(&connection->framer, &frame, &reason);
        if (status == FRAME_READY) {
            read_frame(connection, frame, &reason);
        } else if (status == FRAME_INVALID) {
            connection_refuse(connection, explain(&reason));
        }
        text_free(&reason);
    }
}

static void announce_open(Connection *connection) {
    if (connection->handlers->opened && is_open(connection)) {
        connection->handlers->opened(connection->context);
    }
}

static void receive_encrypted(Connection *connection, const char *bytes, size_t length) {
    bool was_shaking_hands = is_shaking_hands(connection);
    Text error = {0};
    bool goes_on = tls_receive(connection->tls, bytes, length, &connection->framer.input, &error);
    send_handshake(connection);
    if (was_shaking_hands && !is_shaking_hands(connection)) {
        connection_send_frames(connection, &connection->held);
        announce_open(connection);
    }
    read_frames(connection);
    if (!goes_on) {
        link_close(&connection->link, error.bytes);
    }
    text_free(&error);
}

/* One end has a token and the other has none. Neither falls back: each only says so, in clear. */
static void refuse_mismatch(Connection *connection) {
    const char *reason = "the server has no token, and the client has one: unset MOONSTEP_TOKEN";
    if (connection->tls && connection->role == ROLE_SERVER) {
        reason = "the server needs its token: set MOONSTEP_TOKEN, and connect with moonstep-cli";
    }
    tls_destroy(connection->tls);
    connection->tls = NULL;
    connection_refuse(connection, reason);
}

static void on_received(Link *link, const char *bytes, size_t length) {
    Connection *connection = (Connection *)link;
    bool is_first = !connection->has_received && connection->role != ROLE_PIPES;
    connection->has_received = true;
    if (is_first && tls_starts_with(bytes[0]) != (connection->tls != NULL)) {
        refuse_mismatch(connection);
    } else if (connection->tls) {
        receive_encrypted(connection, bytes, length);
    } else {
        framer_feed(&connection->framer, bytes, length);
        read_frames(connection);
    }
}

void connection_pause(Connection *connection, bool paused) {
    link_pause(&connection->link, paused);
}

const uv_tcp_t *connection_socket(const Connection *connection) {
    return &connection->link.input.tcp;
}

/* Beginning */

static void on_opened(Link *link) {
    Connection *connection = (Connection *)link;
    if (!connection->tls) {
        announce_open(connection);
    }
}

static void on_drained(Link *link) {
    Connection *connection = (Connection *)link;
    if (connection->handlers->drained) {
        connection->handlers->drained(connection->context);
    }
}

static Connection *create(uv_loop_t *loop, Role role, const ConnectionHandlers *handlers,
                          void *context) {
    static const LinkHandlers link_handlers = {on_opened, on_received, on_drained, on_closed};
    Connection *connection = calloc(1, sizeof *connection);
    if (connection) {
        connection->role = role;
        connection->handlers = handlers;
        connection->context = context;
        connection->framer.body_limit =
            role == ROLE_SERVER ? FIRST_REQUEST_SIZE_LIMIT : RESPONSE_SIZE_LIMIT;
        link_initialize(&connection->link, loop, &link_handlers);
    }
    return connection;
}

static bool secure(Connection *connection, const char *token) {
    if (!token) {
        return true;
    }
    Text error = {0};
    connection->tls = tls_create(token, connection->role == ROLE_SERVER, &error);
    if (connection->tls) {
        send_handshake(connection);
    } else {
        connection_abort(connection, text_string(&error));
    }
    text_free(&error);
    return is_open(connection);
}

Connection *connection_dial(uv_loop_t *loop, const Address *address, const char *token,
                            const ConnectionHandlers *handlers, void *context) {
    Connection *connection = create(loop, ROLE_CLIENT, handlers, context);
    if (connection && secure(connection, token)) {
        link_dial(&connection->link, address);
    }
    return connection;
}

Connection *connection_accept(uv_stream_t *listener, const char *token,
                              const ConnectionHandlers *handlers, void *context) {
    Connection *connection = create(listener->loop, ROLE_SERVER, handlers, context);
    if (connection) {
        link_accept(&connection->link, listener);
        secure(connection, token);
    }
    return connection;
}

Connection *connection_open_pipes(uv_loop_t *loop, int input, int output,
                                  const ConnectionHandlers *handlers, void *context) {
    Connection *connection = create(loop, ROLE_PIPES, handlers, context);
    if (connection) {
        link_adopt_pipes(&connection->link, input, output);
    }
    return connection;
}

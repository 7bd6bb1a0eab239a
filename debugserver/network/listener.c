#include "network/listener.h"

#include <assert.h>
#include <stdlib.h>

#include "network/log.h"

enum {
    /* A port that is free for IPv4 can be taken for IPv6. */
    FREE_PORT_ATTEMPTS = 16,
    RETRY_MILLISECONDS = 100,
};

typedef struct ListeningSocket {
    uv_tcp_t tcp;
    uv_timer_t turn;
    int last_error; /* Of accepting, which has been logged. */
    Listener *listener;
} ListeningSocket;

static void on_timer_closed(uv_handle_t *handle) {
    free(handle->data);
}

static void on_tcp_closed(uv_handle_t *handle) {
    ListeningSocket *socket = handle->data;
    uv_close((uv_handle_t *)&socket->turn, on_timer_closed);
}

static void close_last(Listener *listener) {
    ListeningSocket *socket = listener->sockets[--listener->count];
    uv_timer_stop(&socket->turn);
    uv_close((uv_handle_t *)&socket->tcp, on_tcp_closed);
}

void listener_close(Listener *listener) {
    while (listener->count > 0) {
        close_last(listener);
    }
}

static void on_turn(uv_timer_t *timer) {
    ListeningSocket *socket = timer->data;
    if (socket->listener->callback(socket->listener->context, (uv_stream_t *)&socket->tcp)) {
        uv_timer_stop(timer);
    }
}

/* libuv takes no further connection until this one has been accepted. Leaving that to the loop's
 * next turn keeps a flood of them from starving the client. */
static void on_connection(uv_stream_t *stream, int status) {
    ListeningSocket *socket = stream->data;
    if (status == 0) {
        uv_timer_start(&socket->turn, on_turn, 0, RETRY_MILLISECONDS);
        socket->last_error = 0;
        return;
    }
    if (status != socket->last_error) {
        socket->last_error = status;
        log_line("cannot accept a connection: %s", uv_strerror(status));
    }
    /* The connection stays in the queue, as when the host allows no more descriptors, and libuv has
     * no way to pause a listener. */
    uv_sleep(RETRY_MILLISECONDS);
}

/* The first socket decides the port of the others. */
static int add_socket(Listener *listener, uv_loop_t *loop, struct sockaddr_storage endpoint) {
    assert(listener->count < ENDPOINT_LIMIT);
    ListeningSocket *socket = calloc(1, sizeof *socket);
    if (!socket) {
        return UV_ENOMEM;
    }
    uv_tcp_init(loop, &socket->tcp);
    uv_timer_init(loop, &socket->turn);
    socket->tcp.data = socket->turn.data = socket;
    socket->listener = listener;
    if (listener->count > 0) {
        endpoint_set_port(&endpoint, listener->address.port);
    }
    listener->sockets[listener->count++] = socket;
    int status = uv_tcp_bind(&socket->tcp, (struct sockaddr *)&endpoint, 0);
    if (status == 0) {
        status = uv_listen((uv_stream_t *)&socket->tcp, SOMAXCONN, on_connection);
    }
    if (status != 0) {
        close_last(listener);
    } else if (listener->count == 1) {
        uv_tcp_getsockname(&socket->tcp, (struct sockaddr *)&endpoint, &(int){sizeof endpoint});
        listener->address = endpoint_address(&endpoint);
    }
    return status;
}

/* An address that this machine lacks, such as ::1 without IPv6, is passed over. A busy one is not:
 * a client that picked it would reach some other program. */
static int add_all(Listener *listener, uv_loop_t *loop, const Endpoints *endpoints) {
    int status = 0;
    for (size_t index = 0; index < endpoints->count; index++) {
        status = add_socket(listener, loop, endpoints->items[index]);
        if (status != 0 && status != UV_EADDRNOTAVAIL && status != UV_EAFNOSUPPORT) {
            listener_close(listener);
            return status;
        }
    }
    return listener->count > 0 ? 0 : status;
}

int listener_open(Listener *listener, uv_loop_t *loop, const Endpoints *endpoints,
                  ListenerCallback *callback, void *context) {
    *listener = (Listener){.callback = callback, .context = context};
    int status = UV_EADDRINUSE;
    int attempts = endpoint_address(&endpoints->items[0]).port == 0 ? FREE_PORT_ATTEMPTS : 1;
    while (status == UV_EADDRINUSE && attempts-- > 0) {
        status = add_all(listener, loop, endpoints);
    }
    return status;
}

#include "multiplexer/arrivals.h"

#include "platform/rendezvous.h"

enum {
    /* Any local user can connect, and must not use up our descriptors by staying silent. */
    SILENT_LIMIT = 256,
    BACKLOG = 4096,
};

typedef struct Arrival {
    uv_pipe_t pipe; /* First, so that the handle is the arrival. */
    Arrivals *arrivals;
    int pid; /* 0 until it has announced itself. */
    char bytes[ANNOUNCEMENT_SIZE_LIMIT];
} Arrival;

static void on_closed(uv_handle_t *handle) {
    free(handle);
}

static void close_arrival(Arrival *arrival) {
    __auto_type connections = &arrival->arrivals->connections;
    for (size_t index = 0; index < connections->count; index++) {
        if (connections->items[index] == arrival) {
            ARRAY_REMOVE(connections, index);
            break;
        }
    }
    uv_close((uv_handle_t *)&arrival->pipe, on_closed);
}

static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
    (void)suggested;
    *buffer = uv_buf_init(((Arrival *)handle)->bytes, ANNOUNCEMENT_SIZE_LIMIT);
}

/* An announcement is one small write, which arrives whole. */
static void on_read(uv_stream_t *stream, ssize_t length, const uv_buf_t *buffer) {
    Arrival *arrival = (Arrival *)stream;
    Arrivals *arrivals = arrival->arrivals;
    ServerRecord server = {.pid = rendezvous_peer(&arrival->pipe)};
    if (length > 0 && arrival->pid == 0 && server.pid != 0 &&
        announcement_parse(&server, &arrivals->invitation, buffer->base, (size_t)length)) {
        arrival->pid = server.address.pid = server.pid;
        arrivals->announced(arrivals->context, &server);
    } else if (length != 0) {
        close_arrival(arrival);
    }
}

static void limit_silent(Arrivals *arrivals) {
    size_t count = 0;
    for (size_t index = arrivals->connections.count; index-- > 0;) {
        if (arrivals->connections.items[index]->pid == 0 && ++count > SILENT_LIMIT) {
            close_arrival(arrivals->connections.items[index]);
        }
    }
}

static void on_connection(uv_stream_t *listener, int status) {
    Arrivals *arrivals = listener->data;
    Arrival *arrival = status == 0 ? calloc(1, sizeof *arrival) : NULL;
    if (!arrival) {
        return;
    }
    arrival->arrivals = arrivals;
    uv_stream_t *stream = (uv_stream_t *)&arrival->pipe;
    uv_pipe_init(listener->loop, &arrival->pipe, false);
    if (uv_accept(listener, stream) < 0 || uv_read_start(stream, on_allocate, on_read) < 0 ||
        !ARRAY_PUSH(&arrivals->connections, arrival)) {
        close_arrival(arrival);
    }
    limit_silent(arrivals);
}

int arrivals_open(Arrivals *arrivals, uv_loop_t *loop, int parent) {
    uv_pipe_init(loop, &arrivals->listener, false);
    arrivals->listener.data = arrivals;
    int descriptor = invitation_create(&arrivals->invitation, parent);
    int status = descriptor < 0 ? descriptor : uv_pipe_open(&arrivals->listener, descriptor);
    return status < 0 ? status
                      : uv_listen((uv_stream_t *)&arrivals->listener, BACKLOG, on_connection);
}

void arrivals_dismiss(Arrivals *arrivals, int pid) {
    for (size_t index = 0; index < arrivals->connections.count; index++) {
        if (arrivals->connections.items[index]->pid == pid) {
            close_arrival(arrivals->connections.items[index]);
            return;
        }
    }
}

void arrivals_close(Arrivals *arrivals) {
    if (!uv_is_closing((uv_handle_t *)&arrivals->listener)) {
        uv_close((uv_handle_t *)&arrivals->listener, NULL);
    }
    while (arrivals->connections.count > 0) {
        close_arrival(arrivals->connections.items[0]);
    }
    ARRAY_FREE(&arrivals->connections);
}

/* This accepts by itself, since uv_listen would put a connection on a closed standard descriptor.
 */
#include "network/listener.h"

#include <errno.h>

#include "network/admission.h"
#include "network/descriptors.h"

enum {
    /* A port that is free for IPv4 can be taken for IPv6. */
    FREE_PORT_ATTEMPTS = 16,
    /* Without a free descriptor the socket stays readable, and watching it would spin. */
    REST_MILLISECONDS = 100,
};

typedef struct Listener {
    int socket;
    uv_poll_t poll;
    uv_timer_t rest;
} Listener;

static Listener listeners[ENDPOINT_LIMIT];
static size_t listener_count;

/* Gives 0 or an error number, and puts the chosen port in `endpoint`. */
static int bind_endpoint(struct sockaddr_storage *endpoint) {
    int listening = socket(endpoint->ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listening < 0) {
        return errno;
    }
    struct sockaddr *name = (struct sockaddr *)endpoint;
    if (setsockopt(listening, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(listening, name, sizeof *endpoint) != 0 || listen(listening, SOMAXCONN) != 0 ||
        getsockname(listening, name, &(socklen_t){sizeof *endpoint}) != 0) {
        int status = errno;
        close(listening);
        return status;
    }
    listeners[listener_count++] = (Listener){.socket = listening};
    return 0;
}

/* An address that this machine lacks, such as ::1 without IPv6, is passed over. A busy one is not:
 * a client that picked it would reach some other program. */
static int bind_all(const Endpoints *endpoints, int port, Address *bound) {
    int status = 0;
    for (size_t index = 0; index < endpoints->count; index++) {
        struct sockaddr_storage endpoint = endpoints->items[index];
        endpoint_set_port(&endpoint, listener_count > 0 ? bound->port : port);
        status = bind_endpoint(&endpoint);
        if (status == 0 && listener_count == 1) {
            *bound = endpoint_address(&endpoint);
        } else if (status != 0 && status != EADDRNOTAVAIL && status != EAFNOSUPPORT) {
            listener_close();
            return status;
        }
    }
    return listener_count > 0 ? 0 : status;
}

static bool is_all_loopback(const Endpoints *endpoints) {
    for (size_t index = 0; index < endpoints->count; index++) {
        if (!endpoint_is_loopback(&endpoints->items[index])) {
            return false;
        }
    }
    return true;
}

static bool fail(const Address *address, const char *cause, Text *error) {
    text_append_string(error, "cannot listen on ");
    address_format(error, address);
    text_format(error, ": %s", cause);
    return false;
}

bool listener_bind(const Address *address, bool has_token, Address *bound, Text *error) {
    listener_count = 0; /* A forked child still has its parent's count. */
    Endpoints endpoints;
    if (!address_resolve(address, &endpoints, error)) {
        return false;
    }
    if (!has_token && !is_all_loopback(&endpoints)) {
        return fail(
            address,
            "an address beyond loopback needs MOONSTEP_TOKEN; `moonstep-cli token` makes one",
            error);
    }
    int status = EADDRINUSE;
    int attempts = address->port == 0 ? FREE_PORT_ATTEMPTS : 1;
    while (status == EADDRINUSE && attempts-- > 0) {
        status = bind_all(&endpoints, address->port, bound);
    }
    for (size_t index = 0; index < listener_count; index++) {
        descriptors_list(listeners[index].socket);
    }
    return status == 0 || fail(address, uv_strerror(uv_translate_sys_error(status)), error);
}

static void on_readable(uv_poll_t *poll, int status, int events);

static void on_rested(uv_timer_t *timer) {
    Listener *listener = timer->data;
    uv_poll_start(&listener->poll, UV_READABLE, on_readable);
}

/* One connection for each turn of the loop, so that a flood of them cannot starve the client. */
static void on_readable(uv_poll_t *poll, int status, int events) {
    (void)events;
    Listener *listener = poll->data;
    Arrival arrival = {0};
    descriptors_lock();
    StandIns stand_ins = stand_ins_open();
    arrival.socket = accept4(listener->socket, (struct sockaddr *)&arrival.endpoint,
                             &(socklen_t){sizeof arrival.endpoint}, SOCK_NONBLOCK | SOCK_CLOEXEC);
    bool must_rest = status < 0 || (arrival.socket < 0 && errno != EAGAIN && errno != ECONNABORTED);
    if (arrival.socket >= 0) {
        arrival.ticket = descriptors_list(arrival.socket);
        admission_receive(poll->loop, &arrival);
    }
    stand_ins_close(&stand_ins);
    descriptors_unlock();
    if (must_rest) {
        uv_poll_stop(poll);
        uv_timer_start(&listener->rest, on_rested, REST_MILLISECONDS, 0);
    }
}

void listener_start(uv_loop_t *loop) {
    for (Listener *listener = listeners; listener < listeners + listener_count; listener++) {
        if (uv_poll_init_socket(loop, &listener->poll, listener->socket) == 0) {
            uv_timer_init(loop, &listener->rest);
            listener->poll.data = listener;
            listener->rest.data = listener;
            on_rested(&listener->rest);
        }
    }
}

void listener_close(void) {
    for (Listener *listener = listeners; listener < listeners + listener_count; listener++) {
        if (listener->poll.data) {
            uv_close((uv_handle_t *)&listener->poll, NULL);
            uv_close((uv_handle_t *)&listener->rest, NULL);
        }
        close(listener->socket);
    }
    listener_count = 0;
}

/* The listening sockets of one port. For the network thread. */
#ifndef MOONSTEP_NETWORK_LISTENER_H
#define MOONSTEP_NETWORK_LISTENER_H

#include <uv.h>

#include "transport/address.h"

/* It must accept the connection that waits at `socket`, or give false to be called again. */
typedef bool ListenerCallback(void *context, uv_stream_t *socket);

typedef struct Listener {
    struct ListeningSocket *sockets[ENDPOINT_LIMIT];
    size_t count;
    Address address; /* Of the first socket, as numbers. */
    ListenerCallback *callback;
    void *context;
} Listener;

/* Binds every endpoint to one port. Gives 0 or a libuv error. */
int listener_open(Listener *listener, uv_loop_t *loop, const Endpoints *endpoints,
                  ListenerCallback *callback, void *context);

void listener_close(Listener *listener);

#endif

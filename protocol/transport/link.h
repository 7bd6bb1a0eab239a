/* The stream of bytes under a connection: its libuv handles, its write queue, and the steps of
 * opening and closing. Only its limits are for use outside transport/. For the loop's thread. */
#ifndef MOONSTEP_TRANSPORT_LINK_H
#define MOONSTEP_TRANSPORT_LINK_H

#include <uv.h>

#include "transport/address.h"

enum {
    /* Unsent bytes, beside the one largest message, at which a peer counts as not reading. */
    BACKLOG_LIMIT = 32 << 20,
    /* A link that is cut silently is given up after this long. */
    SILENCE_LIMIT_SECONDS = 20,
    /* How long a closing connection waits for its peer to read. */
    CLOSE_LIMIT_MILLISECONDS = 2000,
    LINK_READ_SIZE = 32 << 10,
};

typedef struct Link Link;

/* They run only from the loop. */
typedef struct LinkHandlers {
    void (*opened)(Link *link);
    void (*received)(Link *link, const char *bytes, size_t length);
    void (*drained)(Link *link);
    void (*closed)(Link *link, const char *reason); /* The owner may free the link. */
} LinkHandlers;

/* A link only ever moves down this list. */
typedef enum LinkState {
    LINK_OPENING,
    LINK_OPEN,
    LINK_DRAINING,  /* Closing: writing what is queued. */
    LINK_LINGERING, /* Closing: all is written, and the peer has yet to close its side. */
    LINK_CLOSED,    /* libuv is releasing the handles. */
} LinkState;

typedef union LinkStream {
    uv_handle_t handle;
    uv_stream_t stream;
    uv_tcp_t tcp;
    uv_pipe_t pipe;
} LinkStream;

struct Link {
    const LinkHandlers *handlers;
    LinkState state;
    Text reason; /* The first cause of failure. */
    bool is_paused;
    bool input_ended;

    LinkStream input;
    LinkStream second;   /* Used only by a pair of pipes. */
    uv_stream_t *output; /* One of those two. */
    uv_timer_t timer;
    int handle_count; /* Those that libuv has not released. `closed` runs when it falls to 0. */

    uv_shutdown_t shutdown;
    uv_write_t write;
    Text writing;         /* libuv holds it while it is not empty. */
    Text queued;          /* What follows. */
    size_t largest_write; /* Since the backlog was last empty. */

    uv_connect_t connect;
    Address address;
    Endpoints endpoints;
    size_t next_endpoint;
    int dial_status;

    char read_buffer[LINK_READ_SIZE];
};

/* `link` is zeroed. One of the next three follows, or link_abort. */
void link_initialize(Link *link, uv_loop_t *loop, const LinkHandlers *handlers);
void link_dial(Link *link, const Address *address);
void link_accept(Link *link, uv_stream_t *listener);
void link_adopt_pipes(Link *link, int input, int output);

/* Leaves `bytes` empty. */
void link_write(Link *link, Text *bytes);
size_t link_backlog(const Link *link);
void link_pause(Link *link, bool paused);
bool link_is_ending(const Link *link);

/* `reason` is NULL for an end in good order. */
void link_close(Link *link, const char *reason);
void link_abort(Link *link, const char *reason);

#endif

/* The server's one thread per process. It owns the sockets, admits one client at a time, and does
 * all framing and parsing. It has every signal blocked, and never touches Lua.
 *
 * Handlers, tasks and timers run on that thread, one at a time, with no lock of this module held;
 * they must not block. Any thread may call any function here unless its comment says otherwise, and
 * only network_start, network_stop and network_flush wait. The lock that the others take is the
 * innermost one, so callers may hold their own.
 */
#ifndef MOONSTEP_NETWORK_NETWORK_H
#define MOONSTEP_NETWORK_NETWORK_H

#include "dap/message.h"
#include "transport/address.h"

enum {
    /* Requests that have no response yet, and the memory that they may hold. Past either, the
     * network refuses all requests but `cancel` and `disconnect`. An editor has a few dozen. */
    PENDING_REQUEST_LIMIT = 1024,
    PENDING_MEMORY_LIMIT = 64 << 20,
    /* Unsent bytes past which program output is dropped, so that a stop is never far behind. */
    OUTPUT_BACKLOG_LIMIT = 2 << 20,
    /* How long an ending program waits for a client that is not reading. */
    FLUSH_LIMIT_MILLISECONDS = 1000,
};

/* Names one attachment, and is never reused: what is sent to a client that has gone is dropped, and
 * cannot reach the next one. 0 is no client. */
typedef uint64_t ClientId;

typedef struct NetworkHandlers {
    /* A peer was admitted and has sent its first request, which follows. */
    void (*connected)(ClientId client);

    /* The handler owns `request`, which has an integer `seq` and a string `command`. Each must get
     * exactly one response while its client lasts. */
    void (*request)(ClientId client, cJSON *request);

    /* Exactly once for each `connected`, before the next one, and before network_stop returns. */
    void (*gone)(ClientId client);

    /* These run inside every fork from the first network_start on, on the thread that forks, while
     * the network thread rests. The network is stopped in the child: the inherited descriptors are
     * closed, tasks are forgotten, and `gone` is not called. Most children go on to exec, so leave
     * network_restart for when Lua next runs. */
    void (*before_fork)(void);
    void (*after_fork)(bool is_child);
} NetworkHandlers;

/* Listens, with MOONSTEP_TOKEN if it is set, leaves a record, and prints the "listening" line.
 * Gives the port, or -1 and an error. `handlers` must last. Not for the network thread. */
int network_start(const Address *address, const NetworkHandlers *handlers, Text *error);

/* In a forked child: network_start on the parent's host, with a free port. */
int network_restart(Text *error);

/* The port, or 0 when not listening. */
int network_port(void);

/* Flushes, closes everything, removes the record and joins the thread. Does nothing when not
 * listening. Not for the network thread, nor under a lock that a handler takes.
 *
 * `exit` does the same, but calls no handler and no task. An exit handler that sends a last message
 * must be registered after network_start, so that it runs first. */
void network_stop(void);

/* Waits until what was sent has reached the kernel, or the limit has passed. Not for the network
 * thread, nor under a lock that a handler takes. */
void network_flush(void);

/* Numbers and frees `message`. Messages reach the client in the order of these calls. A client
 * that falls BACKLOG_LIMIT behind is dropped. */
void network_send(ClientId client, cJSON *message);

/* Ask before building an event for `length` bytes of program output, and send it only on true.
 * False counts it as dropped, and the client is told the total once it has caught up. */
bool network_admit_output(ClientId client, size_t length);

/* Closes the connection after what was already sent. `gone` follows, and the next client may
 * attach. */
void network_disconnect(ClientId client);

/* Runs `task` on the network thread after `milliseconds`, which may be 0. On false (not listening,
 * or no memory) it never runs. network_stop runs those that are still waiting, early, so that a
 * task can always free its argument. There is no cancelling: let a task find that it has nothing to
 * do. */
bool network_post(uint64_t milliseconds, void (*task)(void *argument), void *argument);

#endif

/* A server's network thread. It owns the sockets, admits clients, and does all framing and parsing.
 * It never touches Lua, and cannot reach the host's descriptors or standard streams except through
 * with_host_descriptors (platform/loop_thread.h).
 *
 * One client at a time debugs. The others are observers, whose first request is `moonstep/observe`.
 *
 * Handlers and tasks run on that thread, one at a time, with no lock of this module held; they must
 * not block. The module's lock is the innermost one, so callers may hold their own, except around
 * the functions that wait for the thread.
 */
#ifndef MOONSTEP_NETWORK_NETWORK_H
#define MOONSTEP_NETWORK_NETWORK_H

#include "dap/message.h"
#include "transport/invitation.h"

enum {
    /* Requests that have no response yet, and the memory that they may hold. Past either, the
     * network refuses all requests but `cancel` and `disconnect`. An editor has a few dozen. */
    PENDING_REQUEST_LIMIT = 1024,
    PENDING_MEMORY_LIMIT = 64 << 20,
    /* Unsent bytes past which program output is dropped, so that a stop is never far behind. */
    OUTPUT_BACKLOG_LIMIT = 2 << 20,
    /* How long an ending program waits for a client that is not reading. */
    FLUSH_LIMIT_MILLISECONDS = 1000,
    /* How long a temporary port waits for its client. */
    TEMPORARY_LIMIT_MILLISECONDS = 30 * 1000,
    OBSERVER_LIMIT = 4,
};

typedef struct Network Network;

/* Names one attachment, and is never reused: what is sent to a client that has gone is dropped, and
 * cannot reach the next one. 0 is no client. */
typedef uint64_t ClientId;

typedef struct NetworkHandlers {
    /* A peer was admitted and has sent its first request, which follows. */
    void (*connected)(void *context, ClientId client, bool is_observer);

    /* The handler owns `request`, which has an integer `seq` and a string `command`. Each must get
     * exactly one response while its client lasts. */
    void (*request)(void *context, ClientId client, cJSON *request);

    /* Exactly once for each `connected`, before another client takes its place, and before
     * network_stop returns. */
    void (*gone)(void *context, ClientId client);

    /* The port has closed, through network_stop or because it was temporary. */
    void (*stopped)(void *context);

    /* After network_announce: no client has come, and none will. */
    void (*abandoned)(void *context);
} NetworkHandlers;

typedef enum PortLifetime {
    PORT_PERMANENT,
    PORT_TEMPORARY, /* It closes when its clients have left, or if none comes. */
    PORT_INVITED,   /* The same, and no line is printed, since its client is told directly. */
} PortLifetime;

/* It lasts as long as the process, and so must `handlers`. NULL when memory is short. */
Network *network_create(const NetworkHandlers *handlers, void *context);

/* ---- Starting and stopping. Callers take turns, and none is the network thread. ---- */

/* From now on a new client needs this token, also after a restart or a fork. */
bool network_require_token(Network *network, const char *token, Text *error);

/* Refuses each new client with this reason, which it copies. NULL admits them again. */
void network_refuse_clients(Network *network, const char *reason);

/* Listens, leaves a record, and prints the "listening" line. Gives the port, or -1 and an error. It
 * waits for the thread. */
int network_start(Network *network, const Address *address, PortLifetime lifetime, Text *error);

/* Tells the debugger that has given the invitation of the open port, once. False without memory. */
bool network_announce(Network *network, const Invitation *invitation);

/* Makes a temporary port permanent. Gives the port, or 0 when not listening. */
int network_keep_port(Network *network);

/* Flushes, closes everything, removes the record, and waits for the thread to end. Does nothing
 * when not listening. */
void network_stop(Network *network);

/* The same inside `exit`: it calls no handler and no task, and waits only for a limited time. */
void network_stop_at_exit(Network *network);

/* ---- Forking. These are for the fork's handlers. ---- */

/* Waits until the thread is paused. Otherwise the child could inherit a lock that it held inside a
 * library or the host's allocator, and hang on it for ever. */
void network_before_fork(Network *network);

/* In the child the network is stopped: tasks are forgotten, and no handler is called. */
void network_after_fork(Network *network, bool is_child);

/* ---- For any thread ---- */

/* The port, or 0 when not listening. */
int network_port(const Network *network);

/* Appends the token that clients need, if there is one. */
void network_copy_token(Network *network, Text *token);

/* How a client on this machine connects, without the pid. For the thread that may start it. */
ServerRecord network_describe(Network *network);

/* Numbers and frees `message`. Messages reach the client in the order of these calls. A client
 * that falls BACKLOG_LIMIT behind is dropped. */
void network_send(Network *network, ClientId client, cJSON *message);

/* Ask before building an event for `length` bytes of program output, and send it only on true.
 * False counts it as dropped, and the client is told the total once it has caught up. */
bool network_admit_output(Network *network, ClientId client, size_t length);

/* Closes the connection after what was already sent. `gone` follows, and the next client may
 * attach. */
void network_disconnect(Network *network, ClientId client);

/* Runs `task` on the network thread after `milliseconds`, which may be 0. On false (not listening,
 * or no memory) it never runs. network_stop runs those that are still waiting, early, so that a
 * task can always free its argument. `exit` does not, and gives the argument to `free`. There is no
 * cancelling: let a task find that it has nothing to do. */
bool network_post(Network *network, uint64_t milliseconds, void (*task)(void *argument),
                  void *argument);

#endif

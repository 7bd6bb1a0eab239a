/* The inside of a Network, which only the files of this folder see. */
#ifndef MOONSTEP_NETWORK_STATE_H
#define MOONSTEP_NETWORK_STATE_H

#include <assert.h>
#include <stdatomic.h>

#include "network/listener.h"
#include "network/log.h"
#include "network/outbox.h"
#include "platform/loop_thread.h"
#include "platform/pid_file.h"
#include "transport/connection.h"

enum {
    REFUSAL_CAPACITY = 1024,
    /* Open connections. A newcomer always gets a place, at the cost of the least promising peer. */
    PEER_LIMIT = 32,
    CLIENT_LIMIT = 1 + OBSERVER_LIMIT,
    DEBUGGING_CLIENT = 0, /* Its index among the clients. */
};

typedef enum PeerState {
    PEER_UNPROVEN,
    PEER_TRUSTED, /* The kernel has vouched for it, or its TLS handshake is complete. */
    PEER_CLIENT,
    PEER_DISMISSED, /* Closing, with nothing more to log. */
} PeerState;

typedef struct Peer {
    Network *network;
    Connection *connection;
    PeerState state;
    Address address;
    unsigned token_version; /* Of the token that it was accepted under. */
    ClientId id;            /* 0 until it becomes a client. */
    Outbox outbox;          /* Under the network's lock. It numbers all that the peer is sent. */
} Peer;

typedef struct ScheduledTask {
    uint64_t due; /* As uv_hrtime counts. */
    void (*run)(void *argument);
    void *argument;
} ScheduledTask;

/* The phases of a run, in the only order in which they can follow each other. */
typedef enum RunPhase {
    RUN_NONE,
    RUN_SERVING,
    RUN_STOP_WANTED,
    RUN_STOPPING, /* The port is closed, and the client may still be reading. */
} RunPhase;

/* What lasts from one start to the following stop. A forked child begins with it zeroed. */
typedef struct NetworkRun {
    /* Under the network's lock. */
    RunPhase phase;
    LoopThread *thread; /* It may be woken unless the phase is RUN_NONE. */
    PortLifetime lifetime;
    /* Each is NULL, or a peer in PEER_CLIENT. Only the thread changes them. */
    Peer *clients[CLIENT_LIMIT];
    ARRAY(ScheduledTask) tasks; /* Soonest first. */
    bool is_paused;             /* The thread is waiting for forks to finish. */

    atomic_int port;        /* Not 0 exactly in RUN_SERVING. */
    atomic_bool is_exiting; /* No handler and no task may be called any more. */

    /* Only the thread uses these. */
    Listener listener;
    Peer *peers[PEER_LIMIT]; /* Oldest first. */
    size_t peer_count;
    bool may_close; /* A temporary port has had its client, or has waited long enough. */
    uv_timer_t task_timer;
    uv_timer_t limit_timer;
    uv_pipe_t inviter; /* After network_announce. */
    PidFile record;
    unsigned recorded_token_version;
    RefusalLog refusals;
} NetworkRun;

struct Network {
    const NetworkHandlers *handlers;
    void *context;
    uv_mutex_t lock;
    uv_cond_t changed; /* Of the phase, `is_paused` or `fork_count`. */

    /* Under the lock. */
    char *token;                    /* Once it is set, it is never NULL again. */
    unsigned token_version;         /* Rises with each new token. */
    char refusal[REFUSAL_CAPACITY]; /* Why no client may attach, or empty. */
    ClientId last_client;
    int fork_count; /* Forks that are under way. */

    NetworkRun run;
    NetworkRun
        inherited; /* In a forked child, the parent's: never used, but no leak to a checker. */
};

/* On the thread: where a client on this machine connects. */
Address network_local_address(const Network *network);

/* Under the lock. */
static inline void network_wake(Network *network) {
    assert(network->run.phase != RUN_NONE);
    loop_thread_wake(network->run.thread);
}

#endif

/* The debug server of one process: its Lua states, and its clients.
 *
 * There are three lifetimes, and a type for each. A Server lasts as long as the process, a Client
 * as long as its connection, and a Target as long as its Lua state.
 *
 * Two kinds of thread meet here. The network thread answers what needs no Lua, and queues the rest.
 * Each state's OS thread is interrupted, or woken from its stop, to serve its own queue and to
 * apply changed settings. No thread touches another's state.
 *
 * One lock guards the server and the shared members of its client and targets. It is never held
 * while Lua runs. The locks of sources/ and network/ may be taken under it.
 */
#ifndef MOONSTEP_DAP_SERVER_H
#define MOONSTEP_DAP_SERVER_H

#include <stdatomic.h>
#include <uv.h>

#include "network/network.h"
#include "sources/sources.h"
#include "text/array.h"

typedef struct Client Client;
typedef struct Target Target;

/* What the program has asked for itself, which holds for every client. */
typedef struct ProgramLimits {
    int history_megabytes; /* 0 when not recording. */
    double stop_timeout;   /* In seconds, or 0 for none. */
} ProgramLimits;

/* Invariants:
 * - `targets` is in order of rising id.
 * - No target has applied a later change than `settings`.
 */
typedef struct Server {
    uv_mutex_t lock;
    Sources *sources;
    bool shows_snapshot;         /* Its one state is a saved one. This is set before it listens. */
    bool shows_history;          /* That state can travel. */
    Network *_Atomic network;    /* Set before the first listen, and never changed. */
    void (*at_safe_point)(void); /* Runs on a state's OS thread, without the lock. */

    ARRAY(Target *) targets;
    Client *client;             /* The one that debugs, or NULL. */
    atomic_bool mirrors_output; /* For that client. Every write reads it, without the lock. */
    ARRAY(Client *) observers;  /* They change no setting, and no state ever applies one. */
    ProgramLimits limits;
    struct CrashFolder *_Atomic crash_folder; /* NULL until one is set, and then never again. */
    bool is_listening;
    Invitation invitation; /* For the children of this process, until its client leaves. */
    atomic_bool is_held;   /* No state may run until the client that was invited has configured. */
    uint64_t settings;     /* Rises with each change that the states must apply. */
    uint64_t releases;     /* How often a client has let waiting programs run. */

    /* For the network thread alone. There is a sampler while some client is profiling. */
    struct InsideSampler *sampler;
    uint64_t sampler_ticket;

    /* The last number of each kind that was given out. None is ever reused. */
    int last_target_id;
    int last_breakpoint_id;
    int last_reference;
    uint64_t last_stop;
    uint64_t last_ticket;
} Server;

/* NULL when memory is short. */
Server *server_create(void (*at_safe_point)(void));

/* Gives it a network, unless it has one. False when memory is short. Callers take turns. */
bool server_create_network(Server *server);

static inline void server_lock(Server *server) {
    uv_mutex_lock(&server->lock);
}

static inline void server_unlock(Server *server) {
    uv_mutex_unlock(&server->lock);
}

/* ---- These take the lock ---- */

void server_set_limits(Server *server, ProgramLimits limits);

/* Call it after the network has started. */
void server_update_listening(Server *server);

/* Tells the debugger that has given the invitation of the open port, and holds every state for it.
 */
void server_hold_for(Server *server, const Invitation *invitation);

/* Tells the clients that the port is closing, or that the process is ending. */
void server_announce_end(Server *server);
void server_announce_exit(Server *server, int status);

/* The first takes the lock, and each of the others gives it up. In the child the server has no
 * client and no port; it gives whether the parent was listening. */
void server_before_fork(Server *server);
void server_after_fork_in_parent(Server *server);
bool server_after_fork_in_child(Server *server);

/* ---- Under the lock ---- */

/* Has every state apply the settings again. */
void server_settings_changed(Server *server);

/* NULL if no state has the id. */
Target *server_find_target(const Server *server, int64_t id);

/* ---- With or without the lock ---- */

/* Runs the task on the network thread, under the lock. It cannot be cancelled, so `number` should
 * name what it is about, which may be gone by then. False if it will never run. */
bool server_post(Server *server, uint64_t milliseconds,
                 void (*task)(Server *server, uint64_t number), uint64_t number);

#endif

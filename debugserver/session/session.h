/* The debug server of this process: its states, and what its one client has asked of them.
 *
 * Two kinds of thread meet here. The network thread answers what needs no Lua, and queues the rest.
 * Each state's OS thread is interrupted, or woken from its stop, to serve its own queue and to
 * apply changed settings. No thread touches another's state.
 *
 * One lock guards the session and the shared members of each Target. It is never held while Lua
 * runs. The locks of sources/ and network/ may be taken under it.
 */
#ifndef MOONSTEP_SESSION_SESSION_H
#define MOONSTEP_SESSION_SESSION_H

#include <stdatomic.h>

#include "control/breakpoint.h"
#include "network/network.h"
#include "session/request.h"

typedef struct Session {
    pthread_mutex_t lock;
    Sources *sources;         /* Set before the first target or client, and never changed. */
    Network *_Atomic network; /* Set before the first listen, and never changed. */
    ARRAY(Target *) targets;
    Target *_Atomic attachable; /* The one that session_listen_soon interrupts. */
    int last_id;
    uint64_t last_stop;
    _Atomic uint64_t releases; /* How often a client has let waiting programs run. */

    /* The client. These atomics are written under the lock, and may be read without it. */
    _Atomic ClientId client;
    atomic_bool attached;
    atomic_int line_offset;
    atomic_int column_offset;
    bool configured; /* It has sent configurationDone. */
    bool refused;    /* Its attach failed, so a waiting program waits on. */
    bool has_chosen_filters;
    bool has_launched;         /* It started the program, and did not merely attach to it. */
    atomic_bool was_awaited;   /* The program waited for it, so it is no running service. */
    double stop_timeout;       /* In seconds, or 0 for none. */
    double own_stop_timeout;   /* What the program asked for, which holds for every client. */
    uint64_t stop_review_time; /* When the stop timers are next looked at, or 0. */
    uint64_t errors_in_period; /* See control/error_log.h. */
    cJSON *initialize_arguments;
    cJSON *attach_arguments;
    Request *held; /* Handled, but not answered until something else has happened. */

    /* What every state applies. */
    bool listening;
    int history_megabytes;      /* 0 when not recording. */
    int own_history_megabytes;  /* What the program asked for, which holds again after a client. */
    BreakpointList breakpoints; /* By rising id. */
    uint64_t settings;          /* Rises with each change. */
    uint64_t rebind_at;         /* The change at which the rules for matching sources were set. */
    uint64_t survey_at;         /* The change at which the client last asked what is loaded. */
} Session;

extern Session session;

static inline void session_lock(void) {
    pthread_mutex_lock(&session.lock);
}

static inline void session_unlock(void) {
    pthread_mutex_unlock(&session.lock);
}

/* Sets up what the first target needs. False when memory is short. */
bool session_prepare(void);

/* Starts the server unless it is running, and gives its port, or -1 and an error. New clients need
 * the token in `token_file`, if that is not NULL, or else any that was given before or that the
 * environment gives. */
int session_listen(const Address *address, const char *token_file, Text *error);

bool session_is_listening(void);

/* Drops the client and closes the port. */
void session_stop(void);

/* Has the attachable state listen on a free port, for one client. For any thread. */
void session_listen_soon(void);

/* Called at each safe point, for the above and for a forked child. */
void session_listen_if_wanted(void);

/* Under the lock: has every state apply the settings again. */
void session_settings_changed(void);

#endif

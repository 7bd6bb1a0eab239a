/* A target: one Lua state as the protocol sees it, which is a thread with a queue of requests.
 *
 * Only the OS thread that is running the state may use a Target, apart from the members and
 * functions that say otherwise.
 */
#ifndef MOONSTEP_DAP_TARGET_H
#define MOONSTEP_DAP_TARGET_H

#include "core/state/state.h"
#include "dap/client.h"
#include "dap/stop_timer.h"
#include "platform/wake.h"

/* Consecutive ids that one target has issued. */
typedef struct IdRange {
    int first;
    int last;
} IdRange;

/* Invariants:
 * - `current` is not NULL only while the state's OS thread is in target_serve.
 * - `stop_number` is not 0 only while the stop timer is running.
 */
struct Target {
    Server *server;
    State *state;
    int id;         /* The DAP thread id. */
    Client *client; /* The one whose settings it has applied, or NULL. It holds a reference. */

    /* The server's lock guards these, and any OS thread may use them under it. */
    uv_cond_t woken;
    Wake wake; /* For the host's loop. It is closed until the host asks for it. */
    Request *queue;
    Request *current;
    ARRAY(IdRange) ids;
    uint64_t settings_applied; /* The last change that it has acted on. */
    uint64_t stop_number;      /* Rises with each stop in the process; 0 while it runs. */
    StopTimer stop_timer;
    StopReason wanted_stop; /* STOP_PAUSE, STOP_ENTRY or STOP_NONE. */
    uint64_t pause_time;    /* When the wanted pause was first asked for, by uv_hrtime. */
    bool is_idle;           /* It has let a change of settings wait too long. */
    bool is_waiting;        /* It is stopped, or waits for a client: it does nothing but serve. */
    bool awaits_client;
    bool has_hook_check; /* One is due on the network thread. */
    uint64_t releases_before_wait;
};

/* The state's target, or NULL. `thread` needs one free slot. */
static inline Target *target_of(lua_State *thread) {
    return state_context_of(thread);
}

/* The same, but brings the state under the debugger first. NULL when memory is short. */
Target *target_open(Server *server, lua_State *thread);

/* As its state closes. */
void target_close(Target *target);

/* For any OS thread. */
static inline Engine *target_engine(const Target *target) {
    return state_debuggee(target->state)->engine;
}

/* Call it before the port opens, since a client may be done configuring before the wait begins. */
void target_set_awaiting(Target *target, bool awaits_client);

/* A descriptor that is readable while the state has something to serve, or -1. */
int target_descriptor(Target *target);

/* Applies new settings and answers the waiting requests. If `is_done` is given it then sleeps, and
 * does so again whenever it is woken, until that holds. `is_done` runs under the lock. */
void target_serve(Target *target, bool (*is_done)(const Target *target));

/* Ends the stop, and lets go of every id. */
void target_resume(Target *target);

/* ---- For any OS thread, under the lock ---- */

/* Makes the state look at its queue and the settings soon. */
void target_wake(Target *target);

/* Whether it is stopped for the server's client. A stop that has lost its client, or its time, is
 * ending. */
bool target_is_stopped(const Target *target);

/* A number that the process has never issued before, or 0 when none is left. Requests that carry it
 * come to this state until it resumes, and are refused as stale after that. */
int target_new_id(Target *target);

/* Whether it issued the id or the address since it last resumed. */
bool target_has_issued(const Target *target, uint64_t id);

void target_after_fork(Target *target);

#endif

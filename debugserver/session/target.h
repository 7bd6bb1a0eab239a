/* A target: one Lua state under the debugger, which the client sees as one thread.
 *
 * Only the OS thread that is running the state may use a Target, apart from the members and
 * functions that say otherwise.
 */
#ifndef MOONSTEP_SESSION_TARGET_H
#define MOONSTEP_SESSION_TARGET_H

#include <pthread.h>
#include <stdbool.h>

#include "control/binding.h"
#include "control/step.h"
#include "engine/engine.h"
#include "evaluate/budget.h"
#include "platform/wake.h"
#include "session/stop.h"
#include "session/stop_timer.h"

typedef struct Request Request;

/* Consecutive ids that one target has issued. */
typedef struct IdRange {
    int first;
    int last;
} IdRange;

struct Target {
    int id; /* The DAP thread id. */
    lua_State *main_thread;
    lua_State *spare_thread; /* Where requests and the debugger's own work run. */
    lua_State *event_thread; /* The coroutine of the event that is being handled. */
    Engine *engine;
    Budget budget;
    struct Inspector *inspector;

    uint64_t client; /* The one whose settings it has applied, or 0. */
    Bindings bindings;
    Step step;
    Stop stop;
    bool is_travelling; /* From one stop to the next, through the history. */
    struct DataPlace *data_places;
    lua_State *rethrower;   /* The coroutine in which coroutine.wrap will repeat the last error. */
    bool error_shown;       /* The last error has had its stop, or its line in the console. */
    bool is_running_script; /* The stand-alone interpreter ends if an error reaches it. */
    uint64_t releases_before_wait; /* Session.releases when it last began to listen. */

    /* The session's lock guards these, and any OS thread may use them under it. */
    pthread_cond_t woken;
    Wake wake; /* For the host's loop. It is closed until the host asks for it. */
    Request *queue;
    Request *current;
    ARRAY(IdRange) ids;
    uint64_t settings_applied; /* The last Session.settings that it has acted on. */
    uint64_t stop_number;      /* Rises with each stop in the process; 0 while it runs. */
    bool idle;                 /* It has let a change of settings wait too long. */
    bool is_waiting; /* It is stopped, or waits for a client: it does nothing but serve. */
    bool awaits_client;
    StopTimer stop_timer;
    bool pause_wanted;
    bool entry_wanted;
};

/* The state's target, or NULL. `thread` needs one free slot. */
Target *target_of(lua_State *thread);

/* The same, but brings the state under the debugger first. NULL when memory is short. */
Target *target_open(lua_State *thread);

/* Makes the state look at its queue and the settings soon. For any OS thread, under the lock. */
void target_wake(Target *target);

/* Applies new settings and answers the waiting requests. If `is_done` is given it then sleeps, and
 * does so again whenever it is woken, until that holds. `is_done` runs under the lock. */
void target_serve(Target *target, bool (*is_done)(const Target *target));

/* A descriptor that is readable while the state has something to serve, or -1. */
int target_descriptor(Target *target);

/* A number that the process has never issued before, larger than all earlier ones. Requests that
 * carry it come to this state until it resumes, and are refused as stale after that. 0 when memory
 * or the 32-bit range has run out. */
int target_new_id(Target *target);

/* Lets go of every id, and of the values that they stand for. */
void target_release_ids(Target *target);

/* For any OS thread, under the lock. A stop that has lost its client, or its time, is ending. */
bool target_is_stopped_for(const Target *target, uint64_t client);

/* False while a request is served at a safe point. Ids then go stale as the request ends. */
bool target_is_stopped(const Target *target);

/* Whether the request that is being served has been cancelled, its client has gone, or its stop
 * has run out of time. */
bool target_is_cancelled(const Target *target);

/* The innermost frame of the running coroutine. False when the host is idle and has none. */
bool target_top_frame(const Target *target, Frame *frame);

/* Pushes the values that a step saw returned, as a table with their count in field `n`, or nil. */
void target_push_returned(const Target *target, lua_State *thread);

/* Pushes the error that the state is stopped at. False, with nothing pushed, at other stops. */
bool target_push_error(const Target *target, lua_State *thread);

#endif

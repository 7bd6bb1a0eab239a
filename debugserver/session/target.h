/* A target: one Lua state under the debugger, which the client sees as one thread.
 *
 * Only the OS thread that is running the state may use a Target, apart from the members that say
 * otherwise.
 */
#ifndef MOONSTEP_SESSION_TARGET_H
#define MOONSTEP_SESSION_TARGET_H

#include <stdbool.h>

#include "engine/engine.h"

/* One activation. The level is that of lua_getstack, and holds until the state resumes. */
typedef struct Frame {
    lua_State *thread;
    int level;
} Frame;

struct Target {
    int id; /* The DAP thread id. */
    lua_State *main_thread;
    Engine *engine;
    struct Inspector *inspector;
};

/* A number that the process has never issued before, larger than all earlier ones. Requests that
 * carry it come to this state until it resumes, and are refused as stale after that. 0 when memory
 * or the 32-bit range has run out. */
int target_new_id(Target *target);

/* False while a request is served at a safe point. Ids then go stale as the request ends. */
bool target_is_stopped(const Target *target);

/* Whether the request that is being served has been cancelled, or its client has gone. */
bool target_is_cancelled(const Target *target);

/* The innermost frame of the running coroutine. False when the host is idle and has none. */
bool target_top_frame(const Target *target, Frame *frame);

/* Pushes the values that a step saw returned, as a table with their count in field `n`, or nil. */
void target_push_returned(const Target *target, lua_State *thread);

/* Pushes the error that the state is stopped at. False, with nothing pushed, at other stops. */
bool target_push_error(const Target *target, lua_State *thread);

#endif

/* A stop: a state that waits for its client, and the stack that it shows meanwhile.
 *
 * Only the OS thread that is running the state may call these.
 */
#ifndef MOONSTEP_SESSION_STOP_H
#define MOONSTEP_SESSION_STOP_H

#include <cJSON.h>

#include "engine/engine.h"
#include "sources/sources.h"

typedef struct Target Target;

/* One activation. The level is that of lua_getstack, and holds until the state resumes. */
typedef struct Frame {
    lua_State *thread;
    int level;
} Frame;

typedef struct Stop {
    Frame top; /* Levels above it are the debugger's own, or have already returned. */
    uint64_t client;
    bool is_return;       /* Level 0 is returning, and its results can be read. */
    int error_index;      /* Where the error stands on the stack of `top.thread`, or 0. */
    const char *filter;   /* The exception filter that caught it. */
    ARRAY(int) frame_ids; /* By position in the stack trace; 0 until one is asked for. */
} Stop;

/* Starts the body of a `stopped` event. */
cJSON *stop_reason(const char *reason);

/* Announces the stop with `body`, which it takes, and serves requests until the client resumes the
 * state or goes, or the time limit is reached. */
void stop_run(Target *target, Stop stop, cJSON *body);

/* Ends the stop once the current request has been answered. */
void stop_resume(Target *target);

/* Whether a function is the program's own Lua code, and not C or the adapter's launcher. */
bool stop_is_program_frame(lua_State *thread, int level);

/* The first such frame from `level` down. False if there is none. */
bool stop_find_program_frame(lua_State *thread, int level, Frame *frame);

#endif

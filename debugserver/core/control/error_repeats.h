/* Tells an error that is raised again from a new one with the same text.
 *
 * The error is on top of `thread`. `receiver` is the function that will get it, and may be absent.
 * Only the OS thread that is running the state may call these.
 */
#ifndef MOONSTEP_CORE_CONTROL_ERROR_REPEATS_H
#define MOONSTEP_CORE_CONTROL_ERROR_REPEATS_H

#include "core/common/debuggee.h"

/* A frame as it was at some time. It keeps nothing alive. */
typedef struct FrameMark {
    const lua_State *thread;
    const void *function; /* NULL for none. */
    int depth;
    int line;
} FrameMark;

typedef struct CaughtError {
    size_t length; /* These three are from when it was first raised. */
    uint64_t fingerprint;
    FrameMark origin; /* The nearest Lua function. */
    FrameMark raiser;
    FrameMark receiver;
    FrameMark receiver_caller;
    int handler_depth; /* How far it was raised above an error that had not unwound, or -1. */
    bool is_handler_looping;
} CaughtError;

/* Whether it is the caught error, passed on, or that of a message handler which fails on its own
 * error. If so, `caught` follows it. */
bool error_repeats_follow(CaughtError *caught, lua_State *thread, Frame receiver);

void error_repeats_remember(CaughtError *caught, lua_State *thread, Frame receiver);

#endif

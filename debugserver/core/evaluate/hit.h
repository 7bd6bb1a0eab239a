/* One arrival at a breakpoint, as its condition and log message see it. For the OS thread that is
 * running the state. */
#ifndef MOONSTEP_CORE_EVALUATE_HIT_H
#define MOONSTEP_CORE_EVALUATE_HIT_H

#include "core/common/frame.h"

typedef struct Hit {
    Frame frame; /* Its coroutine needs LUA_MINSTACK free slots. */
    /* A hook's own or one from lua_getstack, with `linedefined` and `lastlinedefined` filled. */
    lua_Debug *record;
    /* Where the error of an error filter is, or the new value of a data breakpoint; otherwise 0. */
    int subject_index;
    uint64_t site; /* That of the frame's CodePlace if this is level 0 in a hook; otherwise 0. */
} Hit;

#endif

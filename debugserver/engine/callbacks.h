/* Tells the program's own callbacks from the evaluation inside which a host runs them.
 *
 * `vim.wait` and luv's `run` turn the host's loop, and much of Neovim's API may. What they call is
 * the program's, so the end of the evaluation waits until it has returned. For the OS thread that
 * is running the state.
 */
#ifndef MOONSTEP_ENGINE_CALLBACKS_H
#define MOONSTEP_ENGINE_CALLBACKS_H

#include <stdint.h>

#include "engine/compat/compat.h"

typedef enum CallbackKind {
    CALLBACK_NONE,
    CALLBACK_POSSIBLE, /* Or else code that the evaluation has asked for, as with `vim.cmd`. */
    CALLBACK_CERTAIN,
} CallbackKind;

typedef struct CallbackWatch {
    lua_State *thread; /* The evaluation's coroutine, or NULL if the host has no such loop. */
    int depth;         /* Of that coroutine before it began. */
    uint64_t deadline; /* For a callback that is only possible, or 0. */
} CallbackWatch;

/* Learns the host's functions, once it has any, and gives whether it does. It does not raise. */
bool callbacks_prepare(lua_State *thread);

/* Whether the function of this frame is one of them. */
bool callbacks_may_run_in(lua_State *thread, lua_Debug *frame);

/* What `running` is in. Levels below `first_level` of it are passed over. */
CallbackKind callbacks_find(const CallbackWatch *watch, lua_State *running, int first_level);

/* Whether the evaluation's end must wait. A possible callback gets some seconds. */
bool callbacks_must_wait(CallbackWatch *watch, lua_State *running);

#endif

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
    CALLBACK_OF_LUV, /* It is certain too, and luv ends the process if it fails. */
} CallbackKind;

typedef struct CallbackWatch {
    lua_State *thread; /* The evaluation's coroutine, or NULL if the host has no such loop. */
    int depth;         /* Of that coroutine before it began. */
    uint64_t deadline; /* For a callback that is only possible, or 0. */
    lua_State *main_thread;
    int main_depth;
    bool is_ending_wait; /* The debugger itself is calling the host. */
    bool *interrupt;     /* The host's own flag, if the debugger has set it. */
} CallbackWatch;

/* For an evaluation that is about to run on `thread`. */
CallbackWatch callbacks_watch(lua_State *thread, lua_State *main_thread);

/* After the evaluation. An interrupt that the host has not taken must not reach the program. */
static inline void callbacks_end_watch(CallbackWatch *watch) {
    if (watch->interrupt) {
        *watch->interrupt = false;
    }
    watch->thread = NULL;
    watch->interrupt = NULL;
}

/* Learns the host's functions, once it has any, and gives whether it does. It does not raise. */
bool callbacks_prepare(lua_State *thread);

/* The same for luv's module, on top of the stack, which is still being loaded. It can raise. */
void callbacks_learn_luv(lua_State *thread);

/* Whether the function of this frame is one of them. */
bool callbacks_may_run_in(lua_State *thread, lua_Debug *frame);

/* The coroutine that level 0, which is coroutine.resume or a wrapper, is running, or NULL. */
lua_State *callbacks_resumed_by(lua_State *thread);

/* What `running` is in. Levels below `first_level` of it are passed over. */
CallbackKind callbacks_find(const CallbackWatch *watch, lua_State *running, int first_level);

/* Whether the evaluation's end must wait. A possible callback gets some seconds. */
bool callbacks_must_wait(CallbackWatch *watch, lua_State *running);

/* While the host's loop is turning: the kind of the function that turns it, or CALLBACK_NONE if
 * that call is a callback's and must go on. */
CallbackKind callbacks_find_wait(CallbackWatch *watch);

#endif

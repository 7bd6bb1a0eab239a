/* Whose code is on the stack of an error: the user's, a library's, or a runner's.
 *
 * Only the OS thread that is running the state may call these.
 */
#ifndef MOONSTEP_CORE_CONTROL_ERROR_FRAMES_H
#define MOONSTEP_CORE_CONTROL_ERROR_FRAMES_H

#include "core/common/debuggee.h"

/* Moves `frame` down to the nearest that is the user's: not C, not skipped, and no library's. With
 * none, to the nearest Lua function. False if there is none of those either, if only skipped files
 * raise and catch it, or if it is busted's own, which on Lua 5.1 even exits by an error. A failed
 * assertion is never busted's own. */
bool error_frames_choose(const Debuggee *debuggee, bool is_caught, Frame *frame);

/* Hosts and runners that are written in Lua catch errors with xpcall. */
typedef enum CatchKind {
    CATCH_ORDINARY,
    CATCH_AS_HOST,  /* The runner reports the error. */
    CATCH_AS_EXIT,  /* LÖVE ends the game, and shows its error screen. */
    CATCH_NO_ERROR, /* busted is wording a failure, or leaving a pending test. */
} CatchKind;

/* For the error on top of `thread`, which the pcall or xpcall at `catcher` will catch. */
CatchKind error_frames_judge_catch(lua_State *thread, Frame catcher);

#endif

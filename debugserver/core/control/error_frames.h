/* Whose code is on the stack of an error: the user's, a library's, or a test runner's.
 *
 * Only the OS thread that is running the state may call these.
 */
#ifndef MOONSTEP_CORE_CONTROL_ERROR_FRAMES_H
#define MOONSTEP_CORE_CONTROL_ERROR_FRAMES_H

#include "core/common/debuggee.h"

/* Moves `frame` down to the nearest that is the user's: not C, not skipped, and no library's. With
 * none, to the nearest Lua function. False if there is none of those either, or if the error is
 * caught and concerns only skipped files or the test runner. */
bool error_frames_choose(const Debuggee *debuggee, bool is_caught, Frame *frame);

typedef enum TestOutcome {
    NOT_A_TEST,
    TEST_FAILS,   /* The runner catches the error and reports it, as a host would. */
    TEST_GOES_ON, /* It is no error: the runner is wording a failure, or leaving a pending test. */
} TestOutcome;

/* For the error on top of `thread`, which the pcall or xpcall at `catcher` will catch. */
TestOutcome error_frames_test_outcome(lua_State *thread, Frame catcher);

#endif

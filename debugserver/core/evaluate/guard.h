/* Keeps a function that the user has typed from harming the program that calls it later.
 *
 * Such a function is a part of the program, as a patch must be, and stays after its client has
 * left. But it calls the guard as it starts, and now and then in each loop (guard_text.h). That
 * needs no hook and no timer, neither of which may be there by then.
 *
 * - In a finalizer or a hook, nothing could end it. So it runs as an evaluation.
 * - In a callback of luv's, an error would end the process: see guard_luv.h.
 * - A loop that holds the program for long, with no client there to end it, raises an error.
 *
 * For the OS thread that is running the state.
 */
#ifndef MOONSTEP_CORE_EVALUATE_GUARD_H
#define MOONSTEP_CORE_EVALUATE_GUARD_H

#include "core/evaluate/evaluator.h"
#include "engine/compat/compat.h"

/* With no arguments, it gives a function to which its caller must leave the call, or nothing. A
 * loop passes what it was last given, or nil, and whether it makes calls. With true and a value
 * that is about to be called, it gives what to call. */
int guard_check(lua_State *thread);

/* Before typed code runs. It can raise. */
void guard_prepare(Evaluator *evaluator, lua_State *thread);

/* The same, and pushes that function for a new text. */
void guard_push(Evaluator *evaluator, lua_State *thread);

/* The evaluator that was last prepared, or NULL. */
Evaluator *guard_evaluator(lua_State *thread);

/* The error on top of the stack, without running any code. */
const char *guard_describe_error(lua_State *thread);

/* For a host that resumes all coroutines itself: its loop is about to wait, so none is running. */
void guard_notice_host_wait(Evaluator *evaluator);

/* At EVENT_FINALIZER. */
void guard_run_finalizer(Evaluator *evaluator);

/* The state is closing. Finalizers that come later skip what was typed. */
void guard_close(lua_State *thread);

#endif

/* Keeps a function that the user has typed from harming the program when it runs in a finalizer.
 *
 * Lua runs no hook there, and the collector may call it long after its client has left. So each
 * typed function starts by asking whether it is in one, and if so runs as an evaluation: under a
 * time limit, and with its error going to the console. The same holds inside a hook on a stock Lua.
 * For the OS thread that is running the state.
 */
#ifndef MOONSTEP_CORE_EVALUATE_FINALIZERS_H
#define MOONSTEP_CORE_EVALUATE_FINALIZERS_H

#include "core/evaluate/evaluator.h"
#include "engine/compat/compat.h"

/* Pushes the text with that question at the start of each function, on the spare coroutine, and
 * gives it. The table at `globals` must be the chunk's. NULL, with nothing pushed, if the text
 * needs no change. It can raise. */
const char *finalizers_guard_text(Evaluator *evaluator, const char *text, int globals);

/* What such a function calls first. Outside a finalizer it does nothing. */
int finalizers_guard(lua_State *thread);

/* At EVENT_FINALIZER. */
void finalizers_run_waiting(Evaluator *evaluator);

/* The state is closing. Finalizers that come later skip what was typed. */
void finalizers_close(lua_State *thread);

#endif

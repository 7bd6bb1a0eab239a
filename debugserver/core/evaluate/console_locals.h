/* The locals that the console has declared during one stop.
 *
 * They stay real locals of the text that declared them. Each is kept as a closure that returns it,
 * so later texts share it with that text's functions. Only the OS thread that is running the state
 * may call these. They work on the spare coroutine, and all but the last can raise.
 */
#ifndef MOONSTEP_CORE_EVALUATE_CONSOLE_LOCALS_H
#define MOONSTEP_CORE_EVALUATE_CONSOLE_LOCALS_H

#include "core/evaluate/evaluator.h"

/* Gives the text with code that keeps its outermost locals, and may push values for that. `globals`
 * is the stack slot of the table that it will run in. */
const char *console_locals_prepare(Evaluator *evaluator, const char *text, int globals);

/* Pushes a table from each name to its closure, or nil. */
bool console_locals_push(const Evaluator *evaluator);

/* Pops a value, and the closure below it. */
void console_locals_set(lua_State *thread, const char *name);

void console_locals_release(Evaluator *evaluator);

#endif

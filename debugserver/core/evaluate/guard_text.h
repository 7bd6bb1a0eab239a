/* Puts the calls of guard.h into the functions of a typed text. It adds no line.
 *
 * For the OS thread that is running the state. These can raise.
 */
#ifndef MOONSTEP_CORE_EVALUATE_GUARD_TEXT_H
#define MOONSTEP_CORE_EVALUATE_GUARD_TEXT_H

#include "core/evaluate/evaluator.h"
#include "core/stack/activation.h"
#include "engine/compat/compat.h"

/* The chunk must have the guard under this name. As a local, no environment can hide it. */
#define GUARD_NAME ACTIVATION_HIDDEN_PREFIX "guard"

/* Each loop in a function has a local of this name, and ends when it is true. */
#define GUARD_BREAK_NAME ACTIVATION_HIDDEN_PREFIX "break"

/* Pushes the guarded form of a chunk's text, and gives it. NULL, with nothing pushed, if the text
 * has no function or is not valid. */
const char *guard_text_push(Evaluator *evaluator, lua_State *thread, const char *text);

/* Replaces `load` or `loadstring` on top of the stack by a function that also guards the text that
 * an evaluation gives it. */
void guard_text_wrap_loader(Evaluator *evaluator, lua_State *thread);

#endif

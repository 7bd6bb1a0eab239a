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
 * needs no guard or is not valid. `has_alias` says that one of its variables holds a loader. */
const char *guard_text_push(Evaluator *evaluator, lua_State *thread, const char *text,
                            bool has_alias);

/* Whether the value on top of the stack is `load` or `loadstring`. */
bool guard_text_is_loader(lua_State *thread);

/* In an evaluation, replaces such a value by a function that also guards the text that it gets. */
void guard_text_wrap_loader(lua_State *thread);

#endif

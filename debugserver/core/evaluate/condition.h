/* Breakpoint conditions and log messages: compiled on the first hit, and cheap on every later one.
 *
 * A Condition belongs to one state, and only the OS thread that is running that state may use it.
 * Nothing here raises, or leaves anything on the stack.
 */
#ifndef MOONSTEP_CORE_EVALUATE_CONDITION_H
#define MOONSTEP_CORE_EVALUATE_CONDITION_H

#include "core/evaluate/evaluator.h"
#include "core/evaluate/hit.h"

typedef struct Condition Condition;

typedef enum ConditionResult {
    CONDITION_FALSE,
    CONDITION_TRUE,
    CONDITION_FAILED,
    CONDITION_GIVEN_UP, /* It has kept running too long, and is false from now on. */
} ConditionResult;

/* From a Lua expression, or from a log message with expressions in braces. Both copy the text,
 * and give NULL when memory is short. */
Condition *condition_create(Evaluator *evaluator, const char *expression, const char *subject);
Condition *condition_create_message(Evaluator *evaluator, const char *message);

/* `thread` is any coroutine of the state, or NULL once the state is closing. Accepts NULL. */
void condition_destroy(Condition *condition, lua_State *thread);

/* Whether it has a variable whose name has this hash_bytes. */
bool condition_names(const Condition *condition, uint64_t name_hash);

/* If the hit has a subject, the name given as `subject` means that. */
ConditionResult condition_test(Condition *condition, const Hit *hit);

/* Fills in a log message, without a final newline. A part that fails shows its error in place. */
const char *condition_format(Condition *condition, const Hit *hit);

/* Why the last test failed. This and the text of condition_format are valid UTF-8, and last until
 * the condition is next used. */
const char *condition_failure(const Condition *condition);

#endif

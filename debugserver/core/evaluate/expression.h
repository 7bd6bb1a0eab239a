/* An expression that is evaluated again and again at one place, as a breakpoint's condition is.
 *
 * It is compiled into a function whose parameters are the locals and upvalues that it names. A run
 * checks that they are still in the same slots, unless it is at the same instruction as the last.
 * Then it pushes them and calls, unless comparison.h can spare that; it allocates nothing. Only the
 * OS thread that is running the state may use an Expression, and only with that one state.
 */
#ifndef MOONSTEP_CORE_EVALUATE_EXPRESSION_H
#define MOONSTEP_CORE_EVALUATE_EXPRESSION_H

#include "core/evaluate/evaluator.h"
#include "core/evaluate/hit.h"

typedef struct Expression Expression;

/* Gives NULL when memory is short. */
Expression *expression_create(Evaluator *evaluator, const char *text, size_t length,
                              const char *subject);

/* `thread` is NULL once the state is closing. Accepts NULL. */
void expression_destroy(Expression *expression, lua_State *thread);

/* Whether it has run out of time so often that it should not be run again. */
bool expression_is_given_up(const Expression *expression);

/* Leaves the value, or the error when it gives false, on top of some other new slots. Its
 * `subject`, a name that must last, means the hit's subject if it has one. Does not raise. */
bool expression_run(Expression *expression, const Hit *hit);

/* Whether it has a variable whose name has this hash_bytes. */
bool expression_names(const Expression *expression, uint64_t name_hash);

#endif

/* Runs Lua text as if it stood in a frame.
 *
 * Only the OS thread that is running the state may call these. They work on the spare coroutine,
 * in protected mode, and can raise. With a frame that has no coroutine the text sees the globals.
 */
#ifndef MOONSTEP_CORE_EVALUATE_EVALUATE_H
#define MOONSTEP_CORE_EVALUATE_EVALUATE_H

#include "core/evaluate/evaluator.h"

typedef enum EvaluationMode {
    EVALUATE_CONSOLE,    /* Like the next, and its locals last until the program resumes. */
    EVALUATE_COMMAND,    /* Expressions or statements, which run until they are cancelled. */
    EVALUATE_EXPRESSION, /* Expressions, under a time limit. */
    EVALUATE_READ_ONLY,  /* The same, and whatever could write is refused. */
} EvaluationMode;

enum {
    EVALUATE_REFUSED = -1,
};

/* Pushes the results, and gives their number. If a read-only text could run in another mode, it
 * pushes the reason and gives EVALUATE_REFUSED. */
int evaluate(Evaluator *evaluator, Frame frame, const char *text, EvaluationMode mode);

/* Pushes the one value of an expression. */
void evaluate_value(Evaluator *evaluator, Frame frame, const char *text);

/* Turns the few previews of numbers that Lua would misread, such as inf, into expressions. */
const char *evaluate_spell_number(const char *text);

/* Describes the error on top of the stack, without the position of a one-line text. */
void evaluate_describe_error(const Evaluator *evaluator, Text *text);

#endif

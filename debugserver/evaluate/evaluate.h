/* Runs Lua text as if it stood in a frame. Only a request's handler may call these. */
#ifndef MOONSTEP_EVALUATE_EVALUATE_H
#define MOONSTEP_EVALUATE_EVALUATE_H

#include "session/request.h"
#include "text/text.h"

typedef enum EvaluationMode {
    EVALUATE_COMMAND,    /* Expressions or statements, which run until they are cancelled. */
    EVALUATE_EXPRESSION, /* Expressions, under a time limit. */
    EVALUATE_READ_ONLY,  /* The same, and whatever could write is refused. */
} EvaluationMode;

/* Gives `frame` filled from the request's frameId, or NULL when it has none. Raises if it is stale.
 */
const Frame *evaluate_scope(Request *request, Frame *frame);

/* Pushes the results on the request's thread and gives their number, or raises a message. Without a
 * frame the text sees only the globals. */
int evaluate(Request *request, const Frame *frame, const char *text, EvaluationMode mode);

/* Pushes the one value of an expression. */
void evaluate_value(Request *request, const Frame *frame, const char *text);

/* Turns the few previews of numbers that Lua would misread, such as inf, into expressions. */
const char *evaluate_spell_number(const char *text);

/* Describes the error value at `index`, without the position of a one-line text. Can raise. */
void evaluate_describe_error(const Target *target, Text *text, lua_State *thread, int index);

#endif

/* Words an error, whatever its type. Only the OS thread that is running the state may call these.
 */
#ifndef MOONSTEP_CORE_EVALUATE_ERROR_TEXT_H
#define MOONSTEP_CORE_EVALUATE_ERROR_TEXT_H

#include "core/evaluate/evaluator.h"

/* The error on top of the spare coroutine, which is in protected mode. */
void error_text_append(const Evaluator *evaluator, Text *text);

/* The error of a stop. Does not raise. */
void error_text_append_raised(const Evaluator *evaluator, const Stop *stop, Text *text);

#endif

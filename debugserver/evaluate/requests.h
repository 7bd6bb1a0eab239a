/* The handlers that run or complete the user's text. They run on the state's OS thread. */
#ifndef MOONSTEP_EVALUATE_REQUESTS_H
#define MOONSTEP_EVALUATE_REQUESTS_H

#include "session/request.h"

/* console.c */
bool handle_evaluate(Request *request);
bool handle_set_expression(Request *request);

/* completions.c */
bool handle_completions(Request *request);

#endif

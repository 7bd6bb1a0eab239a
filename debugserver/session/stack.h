/* The stack that a stop shows: the running coroutine's frames, and then those of its resumers. */
#ifndef MOONSTEP_SESSION_STACK_H
#define MOONSTEP_SESSION_STACK_H

#include "session/request.h"

bool handle_stack_trace(Request *request);

#endif

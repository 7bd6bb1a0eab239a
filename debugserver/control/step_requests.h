/* The requests that resume a stopped state. They run on its OS thread. */
#ifndef MOONSTEP_CONTROL_STEP_REQUESTS_H
#define MOONSTEP_CONTROL_STEP_REQUESTS_H

#include "session/request.h"

bool handle_continue(Request *request);
bool handle_next(Request *request);
bool handle_step_in(Request *request);
bool handle_step_out(Request *request);
bool handle_step_in_targets(Request *request);

#endif

/* The requests that set breakpoints, and the one that asks where they can go. */
#ifndef MOONSTEP_CONTROL_BREAKPOINT_REQUESTS_H
#define MOONSTEP_CONTROL_BREAKPOINT_REQUESTS_H

#include "session/request.h"

bool handle_set_breakpoints(Request *request);
bool handle_set_function_breakpoints(Request *request);
bool handle_set_instruction_breakpoints(Request *request);
bool handle_set_exception_breakpoints(Request *request);
bool handle_breakpoint_locations(Request *request);
bool handle_set_data_breakpoints(Request *request);

/* The document that the `source` argument names, and a line counted from 1. A mistake goes to the
 * request's error. */
DocumentId request_document(Request *request);
int request_line(Arguments arguments, const char *name);

#endif

/* The handlers that show and change values. They run on the state's OS thread. */
#ifndef MOONSTEP_INSPECT_REQUESTS_H
#define MOONSTEP_INSPECT_REQUESTS_H

#include "session/request.h"

/* variables.c */
bool handle_scopes(Request *request);
bool handle_variables(Request *request);
bool handle_set_variable(Request *request);

/* Follows a change of a value, which the previews of its tables and its aliases show too. */
void variables_invalidate(Request *request);

/* references.c */
bool handle_read_memory(Request *request);
bool handle_locations(Request *request);

/* debug_requests.c */
bool handle_getinfo(Request *request);
bool handle_getlocal(Request *request);
bool handle_setlocal(Request *request);
bool handle_getupvalue(Request *request);
bool handle_setupvalue(Request *request);
bool handle_traceback(Request *request);

#endif

/* The request moonstep/reload, which words the report of reload.h as JSON. */
#ifndef MOONSTEP_RELOAD_RELOAD_REQUEST_H
#define MOONSTEP_RELOAD_RELOAD_REQUEST_H

#include "session/request.h"

/* Runs in each state in turn, and adds to the same response. */
bool handle_reload(Request *request);

#endif

/* The requests that begin, steer and end a client's visit. All run on the network thread. */
#ifndef MOONSTEP_SESSION_LIFECYCLE_H
#define MOONSTEP_SESSION_LIFECYCLE_H

#include "session/request.h"

bool handle_initialize(Request *request);
bool handle_attach(Request *request);
bool handle_configuration_done(Request *request);
bool handle_disconnect(Request *request);
bool handle_threads(Request *request);
bool handle_pause(Request *request);
bool handle_cancel(Request *request);
bool handle_source(Request *request);
bool handle_loaded_sources(Request *request);

#endif

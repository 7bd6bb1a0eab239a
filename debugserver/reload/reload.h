/* Hot reload: gives the functions of a loaded file new code, without running its top level again.
 * plan.h has the design. */
#ifndef MOONSTEP_RELOAD_RELOAD_H
#define MOONSTEP_RELOAD_RELOAD_H

#include "session/request.h"

/* Runs in each state in turn, and adds to the same response. */
bool handle_reload(Request *request);

#endif

/* The snapshots that a client's captures have taken, until it has read them. */
#ifndef MOONSTEP_DAP_CAPTURES_H
#define MOONSTEP_DAP_CAPTURES_H

#include "dap/target.h"

/* The front end's `capture`, on the state's OS thread. */
void captures_take(Target *target, Breakpoint *breakpoint, Frame frame);

#endif

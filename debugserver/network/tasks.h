/* Work that other threads post to the network thread. It implements network_post; the functions
 * here are for the network thread. */
#ifndef MOONSTEP_NETWORK_TASKS_H
#define MOONSTEP_NETWORK_TASKS_H

#include "network/state.h"

#define NANOSECONDS_PER_MILLISECOND UINT64_C(1000000)

void tasks_run_due(Network *network);

/* Once no more can be posted: runs those that wait, unless the process is exiting. */
void tasks_finish(Network *network);

#endif

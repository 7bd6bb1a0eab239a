/* Work that other threads post to the network thread. It implements network_post; the functions
 * here are for the network thread. */
#ifndef MOONSTEP_NETWORK_TASKS_H
#define MOONSTEP_NETWORK_TASKS_H

#include <stdbool.h>
#include <uv.h>

/* Before the network thread starts. Posting rings `doorbell`, which must call tasks_run_due. */
void tasks_start(uv_async_t *doorbell);

void tasks_run_due(void);

/* Takes no more tasks, and runs those that wait or, when the process is exiting, leaves them. */
void tasks_stop(bool run_waiting);

/* In a forked child: drops the parent's tasks, and any lock that its threads held. */
void tasks_forget(void);

#endif

/* The debugger's end of an invitation, at which new processes announce themselves. It belongs to
 * the thread that runs its loop. */
#ifndef MOONSTEP_MULTIPLEXER_ARRIVALS_H
#define MOONSTEP_MULTIPLEXER_ARRIVALS_H

#include <uv.h>

#include "transport/invitation.h"

typedef struct Arrivals {
    Invitation invitation;
    uv_pipe_t listener;
    ARRAY(struct Arrival *) connections; /* Oldest first. */
    void (*announced)(void *context, const ServerRecord *server);
    void *context;
} Arrivals;

/* The caller has set the last two members. Gives 0 or a libuv error, and must be closed either way.
 */
int arrivals_open(Arrivals *arrivals, uv_loop_t *loop, int parent);

/* Lets a process that no client will come to run on at once. */
void arrivals_dismiss(Arrivals *arrivals, int pid);

/* The same for all, and for those that come later. */
void arrivals_close(Arrivals *arrivals);

#endif

/* The snapshot that a client is reading. Any thread may call this, under the server's lock. */
#ifndef MOONSTEP_DAP_SNAPSHOT_REQUESTS_H
#define MOONSTEP_DAP_SNAPSHOT_REQUESTS_H

#include "dap/client.h"
#include "platform/process_copy.h"

/* Cancels the one that it had. `copy` may be NULL. */
void snapshot_requests_replace(Client *client, ProcessCopy *copy);

#endif

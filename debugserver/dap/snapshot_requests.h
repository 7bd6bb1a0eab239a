/* The snapshots that a client is reading. */
#ifndef MOONSTEP_DAP_SNAPSHOT_REQUESTS_H
#define MOONSTEP_DAP_SNAPSHOT_REQUESTS_H

#include "dap/target.h"

/* On the state's OS thread, without the lock: state_snapshot, with the process's token blanked. */
ProcessCopy *snapshot_begin(Target *target, SnapshotOrder order, const char **failure);

/* ---- For any thread, under the lock ---- */

/* With 0 it finds a free slot. NULL if there is none. */
SnapshotSlot *snapshot_find_capture(Client *client, int64_t capture_id);

void snapshot_cancel_all(Client *client);

/* For any thread, without the lock. As the process ends, it lets the clients finish reading. */
void snapshot_await_readers(Server *server);

#endif

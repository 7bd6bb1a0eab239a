/* The messages for one connection, numbered and waiting to be handed to it. Its owner does the
 * locking. It starts as {0}. */
#ifndef MOONSTEP_NETWORK_OUTBOX_H
#define MOONSTEP_NETWORK_OUTBOX_H

#include "network/pending.h"

typedef struct Outbox {
    int64_t last_sequence;
    Text frames;           /* Not yet handed to the connection. */
    size_t backlog;        /* Handed over, and not yet with the kernel. */
    bool wants_close;      /* The connection is to close after `frames`. */
    size_t dropped_writes; /* Of program output, since the last report of that. */
    size_t dropped_bytes;
    Pending pending;
} Outbox;

/* Numbers and queues a message, after the report of any output that was dropped before it. */
void outbox_add(Outbox *outbox, const Text *json);

/* Whether there is room for this much program output. If not, it is counted as dropped. */
bool outbox_admit_output(Outbox *outbox, size_t length);

/* Gives the frames that wait, for a connection that has `backlog` bytes unsent. */
Text outbox_take(Outbox *outbox, size_t backlog);

void outbox_free(Outbox *outbox);

#endif

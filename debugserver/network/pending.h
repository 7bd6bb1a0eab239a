/* The requests that await a response, and the memory that they hold. Its owner does the locking. */
#ifndef MOONSTEP_NETWORK_PENDING_H
#define MOONSTEP_NETWORK_PENDING_H

#include "network/network.h"
#include "text/array.h"

typedef struct PendingRequest {
    int64_t sequence;
    size_t size;
} PendingRequest;

typedef struct Pending {
    ARRAY(PendingRequest) requests;
    size_t total_size; /* The sum of their sizes. */
} Pending;

/* Roughly the memory that a parsed request holds. */
size_t pending_size_of(const cJSON *request);

/* False, with the reason, when a limit is reached. */
bool pending_add(Pending *pending, PendingRequest request, Text *reason);
void pending_remove(Pending *pending, int64_t sequence);

#endif

/* Where messages from any thread are numbered, and wait for the network thread. It implements the
 * sending half of network.h; the functions here are for the network thread. */
#ifndef MOONSTEP_NETWORK_OUTBOX_H
#define MOONSTEP_NETWORK_OUTBOX_H

#include "network/network.h"
#include "transport/connection.h"

/* Before the network thread starts. Senders will ring `doorbell`, which must call outbox_deliver.
 */
void outbox_start(uv_async_t *doorbell);

/* In a forked child: drops the parent's client, and any lock that its threads held. */
void outbox_forget(void);

ClientId outbox_attach(Connection *connection, int64_t last_sequence);
void outbox_detach(void);

/* Whether the client has left, or has been told to. */
bool outbox_is_ending(void);

/* Counts a request as pending. On false it has been refused, and must not be served. */
bool outbox_expect_response(const cJSON *request);

/* Hands what is waiting to the connection. */
void outbox_deliver(void);

/* Sends a message of the network's own, which settles no pending request. */
void outbox_send_now(cJSON *message);

#endif

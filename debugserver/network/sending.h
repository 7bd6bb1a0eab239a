/* Takes messages from any thread to a peer's connection. It implements the sending half of
 * network.h; the functions here are for the network thread. */
#ifndef MOONSTEP_NETWORK_SENDING_H
#define MOONSTEP_NETWORK_SENDING_H

#include "network/state.h"

/* Hands what waits in the outbox to the connection. */
void sending_deliver(Peer *peer);

/* Sends a message of the network's own, which settles no pending request. */
void sending_send_now(Peer *peer, cJSON *message);

/* Counts a request as pending. On false it has been refused, and must not be served. */
bool sending_expect_response(Peer *peer, const cJSON *request);

#endif

/* Decides which of the connected peers are clients. For the network thread.
 *
 * A peer is trusted once the kernel has vouched for it or its TLS handshake is complete, and it
 * becomes a client with its first request. So a peer that only connects holds nothing up.
 */
#ifndef MOONSTEP_NETWORK_ADMISSION_H
#define MOONSTEP_NETWORK_ADMISSION_H

#include "network/state.h"

/* The listener's callback, whose context is the Network. It calls none of the handlers. */
ListenerCallback admission_receive;

/* Ends every connection, a client's after what was sent to it. */
void admission_close_all(Network *network);

#endif

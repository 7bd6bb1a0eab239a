/* Decides which of the connected peers is the client. For the network thread.
 *
 * A peer is trusted once the kernel has vouched for it or its TLS handshake is complete, and it
 * becomes the client with its first request. So a peer that only connects holds nothing up.
 */
#ifndef MOONSTEP_NETWORK_ADMISSION_H
#define MOONSTEP_NETWORK_ADMISSION_H

#include <uv.h>

#include "network/network.h"

enum {
    /* Open connections, each of which takes one of the program's descriptors. A newcomer always
     * gets a place, at the cost of the least promising peer. */
    PEER_LIMIT = 32,
};

typedef struct Arrival {
    int socket;
    int ticket; /* From descriptors_list. */
    struct sockaddr_storage endpoint;
} Arrival;

/* `token` may be NULL, and must last until the loop ends. */
void admission_start(const char *token, const NetworkHandlers *handlers);

/* Takes over the socket. It calls none of the handlers. */
void admission_receive(uv_loop_t *loop, const Arrival *arrival);

/* Ends every connection, the client's after what was sent to it or the flush limit. Without
 * `tell_session`, no handler is called again. */
void admission_stop(uv_loop_t *loop, bool tell_session);

#endif

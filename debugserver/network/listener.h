/* The listening sockets. The thread that starts the network opens them, and from then on they
 * belong to the network thread, which hands what they accept to admission. */
#ifndef MOONSTEP_NETWORK_LISTENER_H
#define MOONSTEP_NETWORK_LISTENER_H

#include <uv.h>

#include "transport/address.h"

/* Binds every address of the host to one port, and gives the first as numbers in `bound`. */
bool listener_bind(const Address *address, bool has_token, Address *bound, Text *error);

void listener_start(uv_loop_t *loop);

/* With or without listener_start. */
void listener_close(void);

#endif

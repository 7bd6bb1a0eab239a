/* Asks the kernel who is at the other end of a TCP connection. Any thread may call it. */
#ifndef MOONSTEP_NETWORK_IDENTITY_H
#define MOONSTEP_NETWORK_IDENTITY_H

#include "transport/address.h"

/* True only for a live loopback connection that belongs to this user or to root. */
bool identity_is_trusted(int socket, const struct sockaddr_storage *peer, Text *reason);

#endif

/* Tells a client where a program is that has not reached a safe point. For the network thread. */
#ifndef MOONSTEP_DAP_PENDING_PAUSE_H
#define MOONSTEP_DAP_PENDING_PAUSE_H

#include "dap/client.h"

/* Call it under the server's lock, once the client has asked for a pause. */
void pending_pause_watch(Client *client);

#endif

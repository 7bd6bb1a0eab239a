/* The console's lines about errors that did not stop the program.
 *
 * A failing service may raise thousands each second, so only the first few of each second are
 * written, and then a count of the rest. Any OS thread may call these.
 */
#ifndef MOONSTEP_DAP_ERROR_LOG_H
#define MOONSTEP_DAP_ERROR_LOG_H

#include "dap/client.h"

/* Whether there is room for one more line. False counts the error as left out. */
bool error_log_admits(Client *client);

/* Under the server's lock: tells the client how many were left out, and starts a new period. */
void error_log_flush(Client *client);

#endif

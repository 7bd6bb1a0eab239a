/* The server's lines on standard error. They never block, and never raise SIGPIPE. */
#ifndef MOONSTEP_NETWORK_LOG_H
#define MOONSTEP_NETWORK_LOG_H

#include "transport/address.h"

enum {
    /* Anyone who reaches the port can cause a refusal, and must not be able to fill a disk. */
    REFUSAL_LOG_LIMIT = 10,
    REFUSAL_LOG_PERIOD_SECONDS = 60,
};

/* Any thread. Prints "moonstep: ", the text with its control characters escaped, and a newline. */
__attribute__((format(printf, 1, 2))) void log_line(const char *format, ...);

/* The network thread. `verb` is what was done to the peer. */
void log_refusal(const char *verb, const Address *peer, const char *reason);

#endif

/* The server's lines on standard error. They never block, and never raise SIGPIPE. */
#ifndef MOONSTEP_NETWORK_LOG_H
#define MOONSTEP_NETWORK_LOG_H

#include <stdint.h>

#include "transport/address.h"

/* It starts as {0}. */
typedef struct RefusalLog {
    uint64_t period_end; /* In seconds. */
    unsigned long count; /* In this period. */
} RefusalLog;

/* Any thread. Prints "moonstep: ", the text with its control characters escaped, and a newline. */
__attribute__((format(printf, 1, 2))) void log_line(const char *format, ...);

/* The same, for what the program's owner must hear even while the log is quiet. */
__attribute__((format(printf, 1, 2))) void log_warning(const char *format, ...);

/* Any thread. */
void log_set_quiet(bool is_quiet);

/* The network thread. `verb` is what was done to the peer. */
void log_refusal(RefusalLog *log, const char *verb, const Address *peer, const char *reason);

#endif

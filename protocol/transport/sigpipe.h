/* Writing to a peer that has gone raises SIGPIPE, and a library must leave its host's handlers
 * alone. Between these calls the calling thread's writes just fail with EPIPE. */
#ifndef MOONSTEP_TRANSPORT_SIGPIPE_H
#define MOONSTEP_TRANSPORT_SIGPIPE_H

#include <signal.h>
#include <stdbool.h>

typedef struct SigpipeGuard {
    sigset_t previous_mask;
    bool was_pending;
} SigpipeGuard;

SigpipeGuard sigpipe_block(void);
void sigpipe_restore(const SigpipeGuard *guard);

#endif

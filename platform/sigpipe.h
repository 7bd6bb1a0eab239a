/* Writing to a peer that has gone raises SIGPIPE, and a library must leave its host's handlers
 * alone. Between these calls the calling thread's writes just fail with EPIPE. */
#ifndef MOONSTEP_PLATFORM_SIGPIPE_H
#define MOONSTEP_PLATFORM_SIGPIPE_H

#include <stdbool.h>

typedef struct SigpipeGuard {
    bool was_blocked;
    bool was_pending;
} SigpipeGuard;

SigpipeGuard sigpipe_block(void);
void sigpipe_restore(SigpipeGuard guard);

/* For a program of our own, which has no host to consider. */
void sigpipe_ignore(void);

#endif

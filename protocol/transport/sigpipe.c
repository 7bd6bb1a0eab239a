#include "transport/sigpipe.h"

#include <errno.h>
#include <time.h>

static sigset_t only_sigpipe(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    return signals;
}

SigpipeGuard sigpipe_block(void) {
    SigpipeGuard guard;
    sigset_t signals = only_sigpipe();
    pthread_sigmask(SIG_BLOCK, &signals, &guard.previous_mask);
    /* One can be waiting only if the host had blocked it, and then it is the host's to take. */
    guard.was_pending = sigismember(&guard.previous_mask, SIGPIPE) && sigpending(&signals) == 0 &&
                        sigismember(&signals, SIGPIPE);
    return guard;
}

void sigpipe_restore(const SigpipeGuard *guard) {
    int saved_errno = errno;
    if (!guard->was_pending) {
        sigset_t signals = only_sigpipe();
        sigtimedwait(&signals, NULL, &(struct timespec){0});
    }
    pthread_sigmask(SIG_SETMASK, &guard->previous_mask, NULL);
    errno = saved_errno;
}

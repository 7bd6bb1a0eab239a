#include "platform/sigpipe.h"

#include <errno.h>
#include <signal.h>
#include <time.h>

static sigset_t only_sigpipe(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    return signals;
}

SigpipeGuard sigpipe_block(void) {
    sigset_t signals = only_sigpipe();
    sigset_t previous;
    pthread_sigmask(SIG_BLOCK, &signals, &previous);
    bool was_blocked = sigismember(&previous, SIGPIPE);
    /* One can be waiting only if the host had blocked it, and then it is the host's to take. */
    bool was_pending = was_blocked && sigpending(&signals) == 0 && sigismember(&signals, SIGPIPE);
    return (SigpipeGuard){was_blocked, was_pending};
}

void sigpipe_restore(SigpipeGuard guard) {
    int saved_errno = errno;
    sigset_t signals = only_sigpipe();
    if (!guard.was_pending) {
        sigtimedwait(&signals, NULL, &(struct timespec){0});
    }
    if (!guard.was_blocked) {
        pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
    }
    errno = saved_errno;
}

void sigpipe_ignore(void) {
    signal(SIGPIPE, SIG_IGN);
}

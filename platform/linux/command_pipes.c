#include "platform/command_pipes.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>

#include "platform/imports.h"

enum {
    SLOT_COUNT = 1024,
    CLOSING_SECONDS = 1,
};

/* By descriptor, modulo the count. It needs no lock, which a fork could leave taken. */
static FILE *_Atomic own_pipes[SLOT_COUNT];
static atomic_int own_descriptors[SLOT_COUNT];

static __typeof__(popen) *_Atomic original_open;
static __typeof__(pclose) *_Atomic original_close;

static _Thread_local struct {
    bool (*is_own)(void *context);
    void *context;
} watch;

bool command_pipes_is_own(long descriptor) {
    return descriptor >= 0 && own_pipes[descriptor % SLOT_COUNT] &&
           own_descriptors[descriptor % SLOT_COUNT] == descriptor;
}

static FILE *open_pipe(const char *command, const char *mode) {
    FILE *stream = atomic_load(&original_open)(command, mode);
    if (stream && watch.is_own && watch.is_own(watch.context)) {
        own_descriptors[fileno(stream) % SLOT_COUNT] = fileno(stream);
        own_pipes[fileno(stream) % SLOT_COUNT] = stream;
    }
    return stream;
}

static void *close_on_thread(void *stream) {
    return (void *)(intptr_t)atomic_load(&original_close)(stream);
}

/* The thread takes none of the host's signals, and no SIGPIPE of its own. */
static int close_in_background(FILE *stream) {
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, close_on_thread, stream);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (failure) {
        errno = failure;
        return -1;
    }
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += CLOSING_SECONDS;
    void *status;
    if (pthread_timedjoin_np(thread, &status, &deadline) == 0) {
        return (int)(intptr_t)status;
    }
    pthread_detach(thread);
    errno = ETIMEDOUT;
    return -1;
}

static int close_pipe(FILE *stream) {
    int descriptor = fileno(stream);
    if (!command_pipes_is_own(descriptor) || own_pipes[descriptor % SLOT_COUNT] != stream) {
        return atomic_load(&original_close)(stream);
    }
    if (!watch.is_own) {
        own_pipes[descriptor % SLOT_COUNT] = NULL;
        return close_in_background(stream);
    }
    /* It stays listed meanwhile, so that a last write that blocks can be ended. */
    int status = atomic_load(&original_close)(stream);
    own_pipes[descriptor % SLOT_COUNT] = NULL;
    return status;
}

static void redirect(void) {
    original_open = (__typeof__(popen) *)imports_original("popen");
    original_close = (__typeof__(pclose) *)imports_original("pclose");
    if (original_open && original_close) {
        imports_replace(NULL, "pclose", (AnyFunction)close_pipe);
        imports_replace(NULL, "popen", (AnyFunction)open_pipe);
    }
}

void command_pipes_watch(bool (*is_own)(void *context), void *context) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, redirect);
    watch.is_own = is_own;
    watch.context = context;
}

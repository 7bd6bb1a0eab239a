#include "network/rest.h"

#include <pthread.h>

#include "network/network.h"

enum {
    /* The thread may be waiting for a lock that another of the fork's handlers has taken. */
    WAIT_LIMIT_SECONDS = 2,
};

typedef struct Rest {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int fork_count;
    bool is_resting;
} Rest;

static Rest rest = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static void rest_until_forked(void *unused) {
    (void)unused;
    pthread_mutex_lock(&rest.lock);
    rest.is_resting = true;
    pthread_cond_broadcast(&rest.changed);
    while (rest.fork_count > 0) {
        pthread_cond_wait(&rest.changed, &rest.lock);
    }
    rest.is_resting = false;
    pthread_mutex_unlock(&rest.lock);
}

void rest_begin(void) {
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += WAIT_LIMIT_SECONDS;
    pthread_mutex_lock(&rest.lock);
    rest.fork_count++;
    bool is_coming = !rest.is_resting && network_post(0, rest_until_forked, NULL);
    while (is_coming && !rest.is_resting) {
        is_coming =
            pthread_cond_clockwait(&rest.changed, &rest.lock, CLOCK_MONOTONIC, &deadline) == 0;
    }
    pthread_mutex_unlock(&rest.lock);
}

void rest_end(void) {
    pthread_mutex_lock(&rest.lock);
    rest.fork_count--;
    pthread_cond_broadcast(&rest.changed);
    pthread_mutex_unlock(&rest.lock);
}

void rest_forget(void) {
    rest = (Rest){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
}

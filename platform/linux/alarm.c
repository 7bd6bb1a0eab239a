#include "platform/alarm.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

enum {
    /* The kernel rounds it up to its tick. */
    INTERVAL_NANOSECONDS = 1000 * 1000,
};

OsThread os_thread_self(void) {
    OsThread self = {.id = gettid()};
    pthread_getcpuclockid(pthread_self(), &self.clock);
    return self;
}

void os_thread_yield(void) {
    sched_yield();
}

/* Finds or installs `handler` on a real-time signal, and gives its number, or 0 if the host uses
 * them all. It looks again each time, since a host may reset its signals. */
static int claim_signal(void (*handler)(int signal)) {
    for (int number = SIGRTMAX; number >= SIGRTMIN; number--) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) != 0) {
            continue;
        }
        const struct sigaction ours = {.sa_handler = handler, .sa_flags = SA_RESTART};
        if (action.sa_handler == handler ||
            (action.sa_handler == SIG_DFL && sigaction(number, &ours, NULL) == 0)) {
            return number;
        }
    }
    return 0;
}

void alarm_set(Alarm *alarm, OsThread thread, void (*handler)(int signal)) {
    if (alarm->is_set) {
        return;
    }
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = claim_signal(handler)};
    event.sigev_notify_thread_id = thread.id;
    alarm->is_set = event.sigev_signo && timer_create(thread.clock, &event, &alarm->timer) == 0;
    if (alarm->is_set) {
        struct timespec interval = {.tv_nsec = INTERVAL_NANOSECONDS};
        timer_settime(alarm->timer, 0, &(struct itimerspec){interval, interval}, NULL);
    }
}

void alarm_clear(Alarm *alarm) {
    if (alarm->is_set) {
        timer_delete(alarm->timer);
        alarm->is_set = false;
    }
}

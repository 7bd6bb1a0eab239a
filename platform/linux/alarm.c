#include "platform/alarm.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

enum {
    /* The kernel rounds it up to its tick. */
    INTERVAL_NANOSECONDS = 1000 * 1000,
    HANDLER_COUNT = 2,
};

OsThread os_thread_self(void) {
    OsThread self = {.id = gettid()};
    pthread_getcpuclockid(pthread_self(), &self.clock);
    return self;
}

void os_thread_yield(void) {
    sched_yield();
}

/* A signal carries an index, since another process could forge a pointer. */
static _Atomic AlarmHandler handlers[HANDLER_COUNT];

static int register_handler(AlarmHandler handler) {
    AlarmHandler first = NULL;
    if (atomic_compare_exchange_strong(&handlers[0], &first, handler) || first == handler) {
        return 0;
    }
    handlers[1] = handler;
    return 1;
}

static void on_signal(int number, siginfo_t *details, void *registers) {
    (void)number;
    AlarmHandler handler = handlers[(unsigned)details->si_value.sival_int % HANDLER_COUNT];
    if (handler) {
        handler(registers);
    }
}

/* Fails if the host uses that signal, or if an emulator keeps it for itself. */
static bool create_timer(Alarm *alarm, OsThread thread, int number, int handler) {
    struct sigaction action;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = number};
    event.sigev_notify_thread_id = thread.id;
    event.sigev_value.sival_int = handler;
    if (sigaction(number, NULL, &action) != 0 ||
        (action.sa_sigaction != on_signal && action.sa_handler != SIG_DFL) ||
        timer_create(thread.clock, &event, &alarm->timer) != 0) {
        return false;
    }
    action = (struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_RESTART | SA_SIGINFO};
    sigaction(number, &action, NULL);
    return true;
}

/* It looks for a signal again each time, since a host may reset its signals. */
void alarm_set(Alarm *alarm, OsThread thread, AlarmHandler handler) {
    if (alarm->is_set) {
        return;
    }
    int index = register_handler(handler);
    for (int number = SIGRTMAX; number >= SIGRTMIN && !alarm->is_set; number--) {
        alarm->is_set = create_timer(alarm, thread, number, index);
    }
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

/* Suspending a thread fails none of its system calls, so here the timer is an ordinary one. */
#include "platform/alarm.h"

#include <stdint.h>

#include "platform/windows/interrupt.h"

enum {
    INTERVAL_MILLISECONDS = 10,
};

static _Atomic AlarmHandler alarm_handler;

OsThread os_thread_self(void) {
    return (OsThread){.id = (int)interrupt_current_thread()};
}

void os_thread_yield(void) {
    SwitchToThread();
}

static void on_interrupt(int signal) {
    (void)signal;
    AlarmHandler handler = alarm_handler;
    handler(NULL);
}

/* It may still run once after its alarm has been cleared, so it is given no pointer. */
static void CALLBACK on_timer(void *thread_id, BOOLEAN has_fired) {
    (void)has_fired;
    interrupt_thread((DWORD)(uintptr_t)thread_id, on_interrupt, 0);
}

void alarm_set(Alarm *alarm, OsThread thread, AlarmHandler handler) {
    alarm_handler = handler;
    alarm->is_set =
        alarm->is_set || CreateTimerQueueTimer(&alarm->timer, NULL, on_timer,
                                               (void *)(uintptr_t)thread.id, INTERVAL_MILLISECONDS,
                                               INTERVAL_MILLISECONDS, WT_EXECUTEINTIMERTHREAD);
}

void alarm_clear(Alarm *alarm) {
    if (alarm->is_set) {
        (void)DeleteTimerQueueTimer(NULL, alarm->timer, NULL);
        alarm->is_set = false;
    }
}

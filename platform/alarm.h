/* A timer that signals one OS thread while it is using the CPU.
 *
 * A plain signal would make the host's poll and sleep fail with EINTR. This one comes only on a
 * tick of the kernel's clock at which the thread is running.
 */
#ifndef MOONSTEP_PLATFORM_ALARM_H
#define MOONSTEP_PLATFORM_ALARM_H

#include <stdbool.h>

typedef struct OsThread {
    int id;
    int clock;
} OsThread;

typedef struct Alarm {
    void *timer;
    bool is_set;
} Alarm;

/* `registers` are those of the interrupted thread, for running_code.h, or NULL. */
typedef void (*AlarmHandler)(void *registers);

/* Both are safe in a signal handler. */
OsThread os_thread_self(void);
void os_thread_yield(void);

/* Repeats until it is cleared. There may be two handlers in all on Linux, and one on Windows. They
 * share the highest real-time signal that the host does not use. One alarm's callers take turns. */
void alarm_set(Alarm *alarm, OsThread thread, AlarmHandler handler);
void alarm_clear(Alarm *alarm);

#endif

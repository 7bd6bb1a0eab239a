/* How long a stop holds the program: the limit `stopTimeout`, and the warning on standard error.
 *
 * The network thread keeps the time, since the stopped thread may be busy with an evaluation. Time
 * that the client spends in the history belongs to the stop from which it went back.
 */
#ifndef MOONSTEP_DAP_STOP_TIMER_H
#define MOONSTEP_DAP_STOP_TIMER_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Target Target;

/* The server's lock guards it, but `has_expired` may be read without. */
typedef struct StopTimer {
    uint64_t started; /* In milliseconds. 0 unless the state is stopped. */
    uint64_t client;  /* The one for which it stopped. */
    bool has_warned;
    atomic_bool has_expired; /* The client has been told that the program goes on. */
} StopTimer;

/* On the state's OS thread. The second gives whether the stop ran out of time. */
void stop_timer_start(Target *target);
bool stop_timer_end(Target *target);

/* Whether a number of seconds can be a limit. */
static inline bool stop_timeout_is_valid(double seconds) {
    return seconds > 0 && seconds <= INT32_MAX;
}

#endif

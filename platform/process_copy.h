/* Does a long piece of work on this process's memory as it is now, while the process runs on.
 *
 * On Linux the work runs in a forked copy with one thread. The copy has none of the host's
 * descriptors, runs no handler of a fork, a signal or an exit, and ends unseen by SIGCHLD and
 * `wait`. Another thread may have held any lock at the fork, so the work must take none that its
 * caller did not hold, and may allocate only through platform/memory.h. Elsewhere the work is done
 * in place, and what it sends waits in memory.
 *
 * One thread at a time may use a ProcessCopy.
 */
#ifndef MOONSTEP_PLATFORM_PROCESS_COPY_H
#define MOONSTEP_PLATFORM_PROCESS_COPY_H

#include <stdbool.h>
#include <stddef.h>

typedef struct ProcessCopy ProcessCopy;

/* Gives NULL, or why it has failed. */
typedef const char *CopyWork(ProcessCopy *copy, void *context);

/* False where the work is done in place. */
bool process_copy_forks(void);

/* Gives NULL, and sets `*failure`, if the work has not begun. */
ProcessCopy *process_copy_start(CopyWork *work, void *context, const char **failure);

/* ---- For the work ---- */

/* It waits while the process is far behind. Gives NULL, or why the work should give up. */
const char *process_copy_send(ProcessCopy *copy, const void *bytes, size_t length);

void process_copy_set_progress(ProcessCopy *copy, int percentage);

/* ---- For the process. None of these waits for the work. ---- */

/* Takes what has been sent so far, up to `capacity` bytes, and gives their number. */
size_t process_copy_receive(ProcessCopy *copy, void *bytes, size_t capacity);

typedef struct CopyStatus {
    bool has_ended;      /* It has failed, or it is done and all that it sent has been taken. */
    const char *failure; /* NULL, or a text that lasts as long as the copy. */
    int percentage;
} CopyStatus;

CopyStatus process_copy_status(ProcessCopy *copy);

/* Ends the work, if it has not ended. In a child that the host has forked since, it leaves the work
 * alone. It accepts NULL. */
void process_copy_free(ProcessCopy *copy);

#endif

/* Ends the system call in which a thread is blocked, for code that must not go on.
 *
 * Windows cannot, and does nothing.
 */
#ifndef MOONSTEP_PLATFORM_BLOCKING_H
#define MOONSTEP_PLATFORM_BLOCKING_H

#include <stdbool.h>
#include <stdint.h>

enum {
    BLOCKING_CHILDREN_CAPACITY = 1024,
};

/* Some work of one thread's. */
typedef struct BlockingWork {
    uintptr_t thread;
    int abandoned_child; /* One to which a write was ended, or 0. */
    bool knows_children;
    char older_children[BLOCKING_CHILDREN_CAPACITY]; /* Their pids, each between spaces. */
} BlockingWork;

/* For the thread itself, before the work. Listing its children takes system calls. */
void blocking_begin(BlockingWork *work, bool lists_children);

/* For one other thread, while the work goes on. A read fails, and a sleep or a poll ends early. If
 * the children were listed, a process that the work has started and now waits for is killed. So
 * is one that it writes to. Any other write is left alone, since the C library would drop all that
 * it has buffered. */
void blocking_interrupt(BlockingWork *work);

/* For the thread itself, after work that was cut short: kills each process that it has started with
 * a pipe for output. Closing that pipe would wait for the process. */
void blocking_kill_piped_children(const BlockingWork *work);

/* For the thread itself, once the last of those calls has returned: none will affect it later. */
void blocking_end(BlockingWork *work);

#endif

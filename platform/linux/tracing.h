/* Stops the threads of another process, and lets them go. It is for x86-64, and for this folder
 * alone.
 *
 * One thread must make all the calls, and must then end. The kernel lets go of any thread that was
 * too slow to stop at that moment, just as it does if this process is killed.
 */
#ifndef MOONSTEP_PLATFORM_LINUX_TRACING_H
#define MOONSTEP_PLATFORM_LINUX_TRACING_H

#include <sys/user.h>

#include "platform/injection.h"

enum {
    THREAD_CALL_LIMIT = 255,
};

typedef struct ThreadCall {
    uint64_t routine;
    uint64_t argument;
} ThreadCall;

struct StoppedThread {
    int id;
    bool is_stopped;
    int signal;    /* That it was about to get, or 0. */
    bool is_plain; /* Nothing but our request has stopped it, and `registers` are known. */
    struct user_regs_struct registers;
    ThreadCall calls[THREAD_CALL_LIMIT + 1]; /* The last has no routine. */
    size_t call_count;
    bool leaves_its_wait;
    bool is_diverted;
};

typedef struct Tracing {
    int pid;
    StoppedThread *threads;
    size_t count;
    bool has_other_tracer; /* Of the thread that has been refused. */
} Tracing;

/* Gives 0 or a libuv error. tracing_finish must follow in either case. */
int tracing_stop(Tracing *tracing, int pid);
void tracing_finish(Tracing *tracing);

/* By the system call that it was blocked in, if any. */
ThreadPlace tracing_wait_place(const StoppedThread *thread);

/* Has the thread go to `trampoline` once it is let go, with its calls on top of its stack. After
 * them comes the address to return to, and then the 128 bytes that the interrupted code may be
 * using. */
void tracing_divert(const Tracing *tracing, StoppedThread *thread, uint64_t trampoline);
void tracing_let_go(StoppedThread *thread);

/* Writes to memory that the process may not write itself. `size` is a multiple of 8. */
int tracing_write_code(const Tracing *tracing, uint64_t address, const void *bytes, size_t size);

/* Any thread may call this one. */
int tracing_write_data(int pid, uint64_t address, const void *bytes, size_t size);

#endif

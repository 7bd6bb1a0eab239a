/* Interrupting this process's threads as they use the CPU, and watching those of another process.
 *
 * Those that can fail give 0 or a libuv error, which is UV_ENOSYS on Windows.
 */
#ifndef MOONSTEP_PLATFORM_THREAD_SAMPLING_H
#define MOONSTEP_PLATFORM_THREAD_SAMPLING_H

#include <stdbool.h>
#include <stdint.h>

/* Those that a call preserves come first. The names are x86-64's. */
enum {
    SAMPLED_RBX,
    SAMPLED_RBP,
    SAMPLED_RDX = 6,
    SAMPLED_REGISTER_COUNT = 15,
};

typedef struct InterruptedThread {
    uint64_t stack_pointer;
    uint64_t stack_limit; /* Its C stack ends below this, and no other thread's lies between. */
    uint64_t registers[SAMPLED_REGISTER_COUNT]; /* All 0 unless it is x86-64 or arm64. */
} InterruptedThread;

/* A signal's handler, which several threads may be running at once. `nanoseconds` is the CPU time
 * that the thread has used since the last call that gave true. */
typedef bool SampleHandler(void *context, const InterruptedThread *thread, uint64_t nanoseconds);

/* ---- This process. One thread calls these, and is not sampled itself. ---- */

/* A thread is sampled about 250 times for each second of its CPU time, and less often if the
 * handler would take over a hundredth of that. One that blocks the signal is left alone. */
int thread_sampling_start(SampleHandler *handler, void *context);

/* Takes in new threads. Gives the nanoseconds that all but the caller have used since the start, or
 * since the last call. */
uint64_t thread_sampling_update(void);

/* False if some thread is stuck in the handler, whose context must then be kept. */
bool thread_sampling_stop(void);

/* ---- Another process. Any thread may call it. ---- */

typedef struct ThreadActivity {
    int id;
    bool is_running; /* Or it waits for a processor. */
    uint64_t nanoseconds;
    uint64_t stack_limit;
} ThreadActivity;

int threads_visit(int pid, void (*visit)(void *context, const ThreadActivity *thread),
                  void *context);

#endif

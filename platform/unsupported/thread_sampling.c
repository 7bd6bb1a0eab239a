#include "platform/thread_sampling.h"

#include <uv.h>

int thread_sampling_start(SampleHandler *handler, void *context) {
    (void)handler;
    (void)context;
    return UV_ENOSYS;
}

uint64_t thread_sampling_update(void) {
    return 0;
}

bool thread_sampling_stop(void) {
    return true;
}

int threads_visit(int pid, void (*visit)(void *context, const ThreadActivity *thread),
                  void *context) {
    (void)pid;
    (void)visit;
    (void)context;
    return UV_ENOSYS;
}

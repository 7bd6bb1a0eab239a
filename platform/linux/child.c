#include "platform/child.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <unistd.h>

static void die_with_parent(void) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/* A fork handler is the only code of ours that libuv runs in a child. */
static void add_fork_handler(void) {
    pthread_atfork(NULL, NULL, die_with_parent);
}

void child_tie_to_parent(void) {
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, add_fork_handler);
}

void child_signal_group(int pid, int number) {
    kill(-pid, number);
}

size_t child_pipe_waiting(const uv_pipe_t *pipe) {
    int descriptor = -1;
    int count = 0;
    uv_fileno((const uv_handle_t *)pipe, &descriptor);
    return ioctl(descriptor, FIONREAD, &count) == 0 ? (size_t)count : 0;
}

void child_pipe_name(uv_file pipe, char name[CHILD_PIPE_NAME_CAPACITY]) {
    (void)snprintf(name, CHILD_PIPE_NAME_CAPACITY, "/proc/%d/fd/%d", getpid(), pipe);
}

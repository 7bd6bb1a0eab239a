#include "platform/child.h"

#include <fcntl.h>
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

int child_spawn(uv_loop_t *loop, uv_process_t *process, const uv_process_options_t *options) {
    return uv_spawn(loop, process, options);
}

void child_signal_group(int pid, int number) {
    kill(-pid, number);
}

static int descriptor_of(const uv_pipe_t *pipe) {
    int descriptor = -1;
    uv_fileno((const uv_handle_t *)pipe, &descriptor);
    return descriptor;
}

size_t child_pipe_waiting(const uv_pipe_t *pipe) {
    int count = 0;
    return ioctl(descriptor_of(pipe), FIONREAD, &count) == 0 ? (size_t)count : 0;
}

int child_pipe_read(const uv_pipe_t *pipe, char *bytes, size_t capacity) {
    return (int)read(descriptor_of(pipe), bytes, capacity);
}

void child_pipe_name(uv_file pipe, char name[CHILD_PIPE_NAME_CAPACITY]) {
    (void)snprintf(name, CHILD_PIPE_NAME_CAPACITY, "/proc/%d/fd/%d", getpid(), pipe);
}

uv_file child_pipe_open(const char *name, int flags) {
    return open(name, flags | O_NONBLOCK | O_CLOEXEC);
}

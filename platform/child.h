/* What libuv lacks for a client that starts programs. For the thread that starts them. */
#ifndef MOONSTEP_PLATFORM_CHILD_H
#define MOONSTEP_PLATFORM_CHILD_H

#include <uv.h>

enum {
    CHILD_PIPE_NAME_CAPACITY = 64,
};

/* Every child that is started from now on is killed when this process ends, however it does. */
void child_tie_to_parent(void);

/* uv_spawn. A detached child gets no Ctrl-C from our terminal, but can still use it. */
int child_spawn(uv_loop_t *loop, uv_process_t *process, const uv_process_options_t *options);

/* Signals a child that was started detached, and all that it has started. */
void child_signal_group(int pid, int number);

/* How many bytes can be read from a child's pipe now. */
size_t child_pipe_waiting(const uv_pipe_t *pipe);

/* Reads some of those, ahead of libuv. Gives how many, or 0 or less if there are none. */
int child_pipe_read(const uv_pipe_t *pipe, char *bytes, size_t capacity);

/* The name by which another process of this user can open our end of a pipe, while we hold it. */
void child_pipe_name(uv_file pipe, char name[CHILD_PIPE_NAME_CAPACITY]);

/* Opens such a name, with UV_FS_O_RDONLY or UV_FS_O_WRONLY. Gives less than 0 on failure. */
uv_file child_pipe_open(const char *name, int flags);

#endif

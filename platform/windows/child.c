#include "platform/child.h"

#include <io.h>
#include <stdbool.h>
#include <stdlib.h>

enum {
    SIGNALLED_CODE_BASE = 128,
};

/* The latest detached child, and the job that holds it and all that it starts. A client has one. */
static struct {
    int pid;
    HANDLE job;
} group;

/* libuv already puts every child that is not detached in a job that ends with this process. */
void child_tie_to_parent(void) {
}

static void make_group(const uv_process_t *process) {
    if (group.job) {
        CloseHandle(group.job);
    }
    group.job = CreateJobObjectW(NULL, NULL);
    group.pid = AssignProcessToJobObject(group.job, process->process_handle) ? process->pid : 0;
}

/* libuv's detached child would have no console. Ours keeps it, and inherits that Ctrl-C is ignored.
 */
int child_spawn(uv_loop_t *loop, uv_process_t *process, const uv_process_options_t *options) {
    if (!(options->flags & UV_PROCESS_DETACHED)) {
        return uv_spawn(loop, process, options);
    }
    uv_process_options_t attached = *options;
    attached.flags &= ~(unsigned)UV_PROCESS_DETACHED;
    SetConsoleCtrlHandler(NULL, TRUE);
    int status = uv_spawn(loop, process, &attached);
    SetConsoleCtrlHandler(NULL, FALSE);
    if (status == 0) {
        make_group(process);
    }
    return status;
}

/* No signal can be caught, so each ends the program, with the code that a shell on Linux shows. */
void child_signal_group(int pid, int number) {
    if (pid != group.pid || !TerminateJobObject(group.job, SIGNALLED_CODE_BASE + (UINT)number)) {
        uv_kill(pid, number);
    }
}

static HANDLE handle_of(const uv_pipe_t *pipe) {
    HANDLE handle = INVALID_HANDLE_VALUE;
    uv_fileno((const uv_handle_t *)pipe, &handle);
    return handle;
}

size_t child_pipe_waiting(const uv_pipe_t *pipe) {
    DWORD count = 0;
    return PeekNamedPipe(handle_of(pipe), NULL, 0, NULL, &count, NULL) ? count : 0;
}

/* The low bit of the event keeps the completion from reaching libuv's loop. */
int child_pipe_read(const uv_pipe_t *pipe, char *bytes, size_t capacity) {
    HANDLE event = CreateEventW(NULL, TRUE, FALSE, NULL);
    if (!event) {
        return -1;
    }
    OVERLAPPED request = {.hEvent = (HANDLE)((uintptr_t)event | 1)};
    DWORD count = 0;
    if (ReadFile(handle_of(pipe), bytes, (DWORD)capacity, NULL, &request) ||
        GetLastError() == ERROR_IO_PENDING) {
        GetOverlappedResult(handle_of(pipe), &request, &count, TRUE);
    }
    CloseHandle(event);
    return (int)count;
}

void child_pipe_name(uv_file pipe, char name[CHILD_PIPE_NAME_CAPACITY]) {
    (void)snprintf(name, CHILD_PIPE_NAME_CAPACITY, "%lu.%ld", GetCurrentProcessId(),
                   HandleToLong((HANDLE)_get_osfhandle(pipe)));
}

uv_file child_pipe_open(const char *name, int flags) {
    char *end = NULL;
    HANDLE owner = OpenProcess(PROCESS_DUP_HANDLE, FALSE, strtoul(name, &end, 10));
    if (!owner) {
        return -1;
    }
    HANDLE pipe = NULL;
    bool is_open = *end == '.' &&
                   DuplicateHandle(owner, LongToHandle(strtol(end + 1, NULL, 10)),
                                   GetCurrentProcess(), &pipe, 0, FALSE, DUPLICATE_SAME_ACCESS) &&
                   GetFileType(pipe) == FILE_TYPE_PIPE;
    CloseHandle(owner);
    return is_open ? _open_osfhandle((intptr_t)pipe, flags) : -1;
}

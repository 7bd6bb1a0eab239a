/* What the system knows of other processes. Any thread may call these. */
#ifndef MOONSTEP_PLATFORM_PROCESSES_H
#define MOONSTEP_PLATFORM_PROCESSES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Calls `visit` for each process, by rising pid. Gives 0 or a libuv error. */
int processes_visit(void (*visit)(void *context, int pid), void *context);

/* 0 if there is no such process. */
int process_parent(int pid);

/* Whether it is one of platform/process_copy.h, which has a host's memory but runs none of it. */
bool process_is_copy(int pid);

bool process_runs_as(int pid, unsigned user);

/* The words of its command line with spaces between them, cut to fit. They are raw bytes. */
void process_command(int pid, char *command, size_t capacity);

/* Waits for a file to be moved into a directory, for as long as a process lives. */
typedef struct ProcessWatch {
    int pid;
    int process;
    int directory;
} ProcessWatch;

/* Gives 0 or a libuv error, and must be closed in either case. */
int process_watch_open(ProcessWatch *watch, int pid, const char *directory);

/* Gives 0 if a file may have come, UV_ESRCH if the process has ended, and UV_ETIMEDOUT once
 * uv_hrtime, in milliseconds, has reached `deadline`. */
int process_watch_wait(const ProcessWatch *watch, uint64_t deadline);

void process_watch_close(const ProcessWatch *watch);

#endif

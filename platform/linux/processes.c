#include "platform/processes.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <uv.h>

enum {
    /* The fields that are read come early in a process's status. */
    STATUS_PREFIX_SIZE = 1024,
    NANOSECONDS_PER_MILLISECOND = 1000 * 1000,
    LOOK_MILLISECONDS = 50,
};

int processes_visit(void (*visit)(void *context, int pid), void *context) {
    DIR *directory = opendir("/proc");
    if (!directory) {
        return uv_translate_sys_error(errno);
    }
    for (const struct dirent *entry; (entry = readdir(directory));) {
        int pid = (int)strtol(entry->d_name, NULL, 10);
        if (pid > 0) {
            visit(context, pid);
        }
    }
    closedir(directory);
    return 0;
}

/* Reads the start of a file in /proc/PID, adds a NUL, and gives the length. */
static size_t read_start(int pid, const char *name, char *bytes, size_t capacity) {
    char path[sizeof "/proc/-2147483648/cmdline"];
    (void)snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t result = read(descriptor, bytes, capacity - 1);
    size_t length = result > 0 ? (size_t)result : 0;
    bytes[length] = '\0';
    close(descriptor);
    return length;
}

/* The number in that column of a line of the status, counted from 1, or -1. */
static long long read_status(int pid, const char *label, int column) {
    char status[STATUS_PREFIX_SIZE];
    read_start(pid, "status", status, sizeof status);
    char *line = strstr(status, label);
    long long number = -1;
    for (char *next = line ? line + strlen(label) : NULL; next && column > 0; column--) {
        number = strtoll(next, &next, 10);
    }
    return number;
}

int process_parent(int pid) {
    long long parent = read_status(pid, "\nPPid:", 1);
    return parent > 0 ? (int)parent : 0;
}

bool process_runs_as(int pid, unsigned user) {
    return read_status(pid, "\nUid:", 2) == user;
}

/* A process that sets its title pads it with NULs. */
void process_command(int pid, char *command, size_t capacity) {
    size_t length = read_start(pid, "cmdline", command, capacity);
    while (length > 0 && command[length - 1] == '\0') {
        length--;
    }
    for (size_t index = 0; index < length; index++) {
        if (command[index] == '\0') {
            command[index] = ' ';
        }
    }
}

/* The descriptor names this very process, even if it ends and another gets its pid. Linux
 * before 5.3 has none to give, and then the process is looked at from time to time. */
int process_watch_open(ProcessWatch *watch, int pid, const char *directory) {
    *watch = (ProcessWatch){pid, .process = (int)syscall(SYS_pidfd_open, pid, 0), .directory = -1};
    bool is_open = (watch->process >= 0 || errno != ESRCH) &&
                   (watch->directory = inotify_init1(IN_CLOEXEC | IN_NONBLOCK)) >= 0 &&
                   inotify_add_watch(watch->directory, directory, IN_MOVED_TO) >= 0;
    return is_open ? 0 : uv_translate_sys_error(errno);
}

static bool has_ended(int pid) {
    char status[STATUS_PREFIX_SIZE];
    return read_start(pid, "status", status, sizeof status) == 0 || strstr(status, "\nState:\tZ");
}

int process_watch_wait(const ProcessWatch *watch, uint64_t deadline) {
    uint64_t now = uv_hrtime() / NANOSECONDS_PER_MILLISECOND;
    if (now >= deadline) {
        return UV_ETIMEDOUT;
    }
    struct pollfd watched[] = {{watch->process, POLLIN, 0}, {watch->directory, POLLIN, 0}};
    uint64_t longest = watch->process >= 0 ? INT_MAX : LOOK_MILLISECONDS;
    poll(watched, 2, (int)(deadline - now < longest ? deadline - now : longest));
    for (char events[BUFSIZ]; read(watch->directory, events, sizeof events) > 0;) {
    }
    return watched[0].revents || (watch->process < 0 && has_ended(watch->pid)) ? UV_ESRCH : 0;
}

void process_watch_close(const ProcessWatch *watch) {
    close(watch->process);
    close(watch->directory);
}

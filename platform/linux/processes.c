#include "platform/processes.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <uv.h>

#include "platform/linux/proc_files.h"

enum {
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

int process_parent(int pid) {
    long long parent = pid > 0 ? proc_status_number(pid, "\nPPid:", 1) : 0;
    return parent > 0 ? (int)parent : 0;
}

bool process_is_copy(int pid) {
    char name[sizeof "moonstep-copy\n" + 1] = "";
    proc_read(pid, "comm", name, sizeof name);
    return strcmp(name, "moonstep-copy\n") == 0;
}

bool process_runs_as(int pid, unsigned user) {
    return pid > 0 && proc_status_number(pid, "\nUid:", 2) == user;
}

/* A process that sets its title pads it with NULs. */
void process_command(int pid, char *command, size_t capacity) {
    command[0] = '\0';
    size_t length = pid > 0 ? proc_read(pid, "cmdline", command, capacity) : 0;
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
    char state = proc_state(pid);
    return state == '\0' || state == 'Z';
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

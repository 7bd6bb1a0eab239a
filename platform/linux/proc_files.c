#include "platform/linux/proc_files.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    STATUS_CAPACITY = 4096,
};

int proc_open(int pid, const char *name, int flags) {
    char path[sizeof "/proc/-2147483648/" + PATH_MAX];
    if (pid == 0) {
        (void)snprintf(path, sizeof path, "/proc/self/%s", name);
    } else {
        (void)snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    }
    return open(path, flags | O_CLOEXEC);
}

size_t proc_read(int pid, const char *name, char *bytes, size_t capacity) {
    int descriptor = proc_open(pid, name, O_RDONLY);
    ssize_t result = descriptor < 0 ? 0 : read(descriptor, bytes, capacity - 1);
    size_t length = result > 0 ? (size_t)result : 0;
    bytes[length] = '\0';
    if (descriptor >= 0) {
        close(descriptor);
    }
    return length;
}

long long proc_status_number(int pid, const char *label, int column) {
    char status[STATUS_CAPACITY];
    proc_read(pid, "status", status, sizeof status);
    char *line = strstr(status, label);
    long long number = -1;
    for (char *next = line ? line + strlen(label) : NULL; next && column > 0; column--) {
        number = strtoll(next, &next, 10);
    }
    return number;
}

char proc_state(int pid) {
    static const char label[] = "\nState:\t";
    char status[STATUS_CAPACITY];
    proc_read(pid, "status", status, sizeof status);
    const char *line = strstr(status, label);
    return *(line ? line + strlen(label) : "");
}

#include "library/processes.h"

#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

#include "transport/summons.h"

enum {
    NANOSECONDS_PER_MILLISECOND = 1000 * 1000,
    /* Room for "/proc/PID/" and a short name. */
    PROCESS_PATH_CAPACITY = 64,
};

/* Gives NULL for another user's process too, which root could otherwise read. */
static FILE *open_process_file(pid_t pid, const char *name) {
    char path[PROCESS_PATH_CAPACITY];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    struct stat status;
    return stat(path, &status) == 0 && status.st_uid == geteuid() ? fopen(path, "re") : NULL;
}

/* Gives the rest of the first line that holds `needle`, for the caller to free. */
static char *search_process_file(pid_t pid, const char *name, const char *needle) {
    FILE *file = open_process_file(pid, name);
    if (!file)
        return NULL;
    char *line = NULL;
    size_t capacity = 0;
    const char *found = NULL;
    while (!found && getline(&line, &capacity, file) >= 0)
        found = strstr(line, needle);
    char *rest = found ? strdup(found + strlen(needle)) : NULL;
    free(line);
    fclose(file);
    return rest;
}

static bool answers_summons(pid_t pid) {
    char *rest = search_process_file(pid, "maps", "/memfd:" SUMMONS_MARK " ");
    bool found = rest != NULL;
    free(rest);
    return found;
}

static pid_t parent_of(pid_t pid) {
    char *rest = search_process_file(pid, "status", "PPid:\t");
    pid_t parent = rest ? (pid_t)strtol(rest, NULL, 10) : 0;
    free(rest);
    return parent;
}

static ServerRecord record_of_process(pid_t pid) {
    ServerRecord record = {.pid = pid};
    FILE *file = open_process_file(pid, "cmdline");
    if (!file)
        return record;
    size_t length = fread(record.command, 1, sizeof record.command - 1, file);
    fclose(file);
    for (size_t index = 0; index + 1 < length; index++) {
        if (record.command[index] == '\0')
            record.command[index] = ' ';
    }
    return record;
}

static bool is_listed(const ServerRecords *processes, pid_t pid) {
    for (size_t index = 0; index < processes->count; index++) {
        if (processes->items[index].pid == pid)
            return true;
    }
    return false;
}

static int compare_pids(const void *left, const void *right) {
    return ((const ServerRecord *)left)->pid - ((const ServerRecord *)right)->pid;
}

static bool list_processes(ServerRecords *processes, Text *error) {
    if (!records_list(processes, error))
        return false;
    DIR *directory = opendir("/proc");
    if (!directory) {
        text_format(error, "cannot read /proc: %s", strerror(errno));
        return false;
    }
    bool fits = true;
    for (struct dirent *entry; fits && (entry = readdir(directory));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && !is_listed(processes, pid) && answers_summons(pid))
            fits = ARRAY_PUSH(processes, record_of_process(pid));
    }
    closedir(directory);
    if (!fits)
        text_append_string(error, "out of memory");
    if (processes->count > 0)
        qsort(processes->items, processes->count, sizeof(ServerRecord), compare_pids);
    return fits;
}

static void describe_record(cJSON *description, const ServerRecord *record) {
    cJSON_AddNumberToObject(description, "pid", record->pid);
    json_add_bytes(description, "command", record->command, strlen(record->command));
    cJSON_AddBoolToObject(description, "needsToken", record->needs_token);
    if (record->address.port == 0)
        return;
    Text address = {0};
    address_format(&address, &record->address);
    cJSON_AddStringToObject(description, "address", text_string(&address));
    text_free(&address);
}

cJSON *processes_describe(Text *error) {
    ServerRecords processes = {0};
    cJSON *list = list_processes(&processes, error) ? cJSON_CreateArray() : NULL;
    for (size_t index = 0; list && index < processes.count; index++)
        describe_record(json_append_object(list), &processes.items[index]);
    ARRAY_FREE(&processes);
    return list;
}

/* A runtime may be a script that starts the real interpreter. */
static bool find_in_family(pid_t pid, ServerRecord *server, Text *error) {
    ServerRecords records = {0};
    records_list(&records, error);
    pid_t ancestor = 0;
    for (size_t index = 0; index < records.count && ancestor != pid; index++) {
        *server = records.items[index];
        for (ancestor = server->pid; ancestor > 0 && ancestor != pid;)
            ancestor = parent_of(ancestor);
    }
    ARRAY_FREE(&records);
    return ancestor == pid;
}

static int watch_records(Text *error) {
    Text directory = {0};
    int watcher = -1;
    if (records_directory(&directory, error)) {
        watcher = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
        if (watcher < 0 || inotify_add_watch(watcher, text_string(&directory), IN_MOVED_TO) < 0)
            text_format(error, "cannot watch %s: %s", text_string(&directory), strerror(errno));
    }
    text_free(&directory);
    return watcher;
}

static int64_t now(void) {
    return (int64_t)(uv_hrtime() / NANOSECONDS_PER_MILLISECOND);
}

typedef bool Finder(pid_t pid, ServerRecord *server, Text *error);

static bool await_record(Finder *find, pid_t pid, int process, int64_t timeout,
                         ServerRecord *server, Text *error) {
    int watcher = watch_records(error);
    struct pollfd watched[] = {{.fd = watcher, .events = POLLIN},
                               {.fd = process, .events = POLLIN}};
    int64_t deadline = now() + timeout;
    while (error->length == 0 && !find(pid, server, error) && error->length == 0) {
        int64_t remaining = deadline - now();
        if (watched[1].revents)
            text_format(error, "process %d ended before it listened", pid);
        else if (remaining <= 0)
            text_format(error, "process %d has not started listening: it may not be running Lua",
                        pid);
        else if (poll(watched, COUNT_OF(watched),
                      (int)(remaining < INT_MAX ? remaining : INT_MAX)) > 0)
            for (char events[BUFSIZ]; read(watcher, events, sizeof events) > 0;)
                continue;
    }
    if (watcher >= 0)
        close(watcher);
    return error->length == 0;
}

/* The descriptor names this very process, even if it ends and another gets its pid. */
static int open_process(pid_t pid, Text *error) {
    int process = pidfd_open(pid, 0);
    if (process < 0)
        text_format(error, "cannot reach process %d: %s", pid, strerror(errno));
    return process;
}

static bool summon(pid_t pid, int process, Text *error) {
    if (!answers_summons(pid))
        text_format(error, "process %d is not listening, and is not a moonstep of this user", pid);
    else if (pidfd_send_signal(process, SUMMONS_SIGNAL, NULL, 0) < 0)
        text_format(error, "cannot signal process %d: %s", pid, strerror(errno));
    return error->length == 0;
}

bool process_find_server(pid_t pid, int64_t timeout, ServerRecord *server, Text *error) {
    if (record_find(pid, server, error))
        return true;
    int process = error->length == 0 ? open_process(pid, error) : -1;
    if (process < 0)
        return false;
    bool found = summon(pid, process, error) &&
                 await_record(record_find, pid, process, timeout, server, error);
    close(process);
    return found;
}

bool process_await_server(pid_t pid, int64_t timeout, ServerRecord *server, Text *error) {
    int process = open_process(pid, error);
    if (process < 0)
        return false;
    bool found = await_record(find_in_family, pid, process, timeout, server, error);
    close(process);
    return found;
}

bool process_choose_token(const ServerRecord *server, const char **token, Text *error) {
    if (!server->needs_token)
        *token = NULL;
    else if (!*token)
        text_format(error, "process %d needs its token: set MOONSTEP_TOKEN", server->pid);
    return !server->needs_token || *token;
}

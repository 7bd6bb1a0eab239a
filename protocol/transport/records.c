/* A record is a file named after the pid, which its server keeps locked. The kernel drops the lock
 * at exit and at exec, so a record without one is stale, even if the pid is in use again. */
#include "transport/records.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dap/json.h"

enum {
    /* Room for a command line and a host name with every byte escaped. */
    RECORD_SIZE_LIMIT = 4096,
    RECORD_VALUE_LIMIT = 16,
};

static int own_descriptor = -1;
static Text own_path;

static bool fail(Text *error, const char *action, const char *path) {
    text_format(error, "cannot %s %s: %s", action, path, strerror(errno));
    return false;
}

/* XDG_RUNTIME_DIR and TMPDIR are no use here: a service and its owner's shell disagree on them. */
bool records_directory(Text *path, Text *error) {
    size_t start = path->length;
    const char *chosen = secure_getenv("MOONSTEP_RUNTIME_DIR");
    if (chosen && chosen[0]) {
        text_append_string(path, chosen);
    } else {
        text_format(path, "/tmp/moonstep-%u", geteuid());
    }
    const char *directory = text_string(path) + start;
    struct stat status;
    if ((mkdir(directory, S_IRWXU) != 0 && errno != EEXIST) || lstat(directory, &status) != 0) {
        return fail(error, "make", directory);
    }
    if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
        (status.st_mode & (S_IRWXG | S_IRWXO))) {
        text_format(error, "%s is not a private directory of this user", directory);
        return false;
    }
    return true;
}

static void add_command_line(cJSON *record) {
    char command[RECORD_COMMAND_CAPACITY] = {0};
    int descriptor = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) {
        ssize_t length = read(descriptor, command, sizeof command - 1);
        for (ssize_t index = 0; index < length - 1; index++) {
            if (command[index] == '\0') {
                command[index] = ' ';
            }
        }
        close(descriptor);
    }
    cJSON_AddStringToObject(record, "command", command);
}

static bool write_record(int descriptor, const Address *address, bool needs_token) {
    cJSON *record = cJSON_CreateObject();
    cJSON_AddStringToObject(record, "host", address->host);
    cJSON_AddNumberToObject(record, "port", address->port);
    cJSON_AddBoolToObject(record, "needsToken", needs_token);
    add_command_line(record);
    Text json = {0};
    json_print(&json, record);
    bool written =
        !json.failed && write(descriptor, json.bytes, json.length) == (ssize_t)json.length;
    text_free(&json);
    cJSON_Delete(record);
    return written;
}

bool record_publish(const Address *address, bool needs_token, Text *error) {
    record_withdraw();
    if (!records_directory(&own_path, error)) {
        text_free(&own_path);
        return false;
    }
    Text draft = {0};
    text_format(&draft, "%s/draft-XXXXXX", text_string(&own_path));
    text_format(&own_path, "/%d", getpid());
    own_descriptor = draft.failed || own_path.failed ? -1 : mkostemp(draft.bytes, O_CLOEXEC);
    bool published = own_descriptor >= 0 && flock(own_descriptor, LOCK_EX | LOCK_NB) == 0 &&
                     write_record(own_descriptor, address, needs_token) &&
                     rename(draft.bytes, own_path.bytes) == 0;
    if (!published) {
        fail(error, "write", text_string(&own_path));
        unlink(text_string(&draft));
        record_forget();
    }
    text_free(&draft);
    return published;
}

void record_withdraw(void) {
    if (own_descriptor >= 0) {
        unlink(text_string(&own_path));
    }
    record_forget();
}

void record_forget(void) {
    if (own_descriptor >= 0) {
        close(own_descriptor);
    }
    own_descriptor = -1;
    text_free(&own_path);
}

static bool parse_record(int descriptor, ServerRecord *record) {
    char bytes[RECORD_SIZE_LIMIT];
    ssize_t length = read(descriptor, bytes, sizeof bytes);
    Text ignored = {0};
    cJSON *json = json_parse(bytes, length > 0 ? (size_t)length : 0, RECORD_VALUE_LIMIT, &ignored);
    bool is_valid = address_set(&record->address, json_string(json, "host", NULL),
                                json_integer(json, "port", -1), &ignored);
    record->needs_token = json_is_true(json, "needsToken");
    (void)snprintf(record->command, sizeof record->command, "%s", json_string(json, "command", ""));
    cJSON_Delete(json);
    text_free(&ignored);
    return is_valid;
}

static bool read_record(int directory, const char *name, ServerRecord *record) {
    if (name[strspn(name, "0123456789")] != '\0') {
        return false;
    }
    int descriptor = openat(directory, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0) {
        return false;
    }
    record->pid = (pid_t)strtol(name, NULL, 10);
    bool is_stale = flock(descriptor, LOCK_SH | LOCK_NB) == 0;
    struct stat status;
    /* Without a link it has been replaced, and the name is a newer record's. */
    if (is_stale && fstat(descriptor, &status) == 0 && status.st_nlink > 0) {
        unlinkat(directory, name, 0);
    }
    bool is_live = !is_stale && parse_record(descriptor, record);
    close(descriptor);
    return is_live;
}

static int compare_pids(const void *left, const void *right) {
    pid_t left_pid = ((const ServerRecord *)left)->pid;
    pid_t right_pid = ((const ServerRecord *)right)->pid;
    return (left_pid > right_pid) - (left_pid < right_pid);
}

static DIR *open_directory(Text *error) {
    Text path = {0};
    DIR *directory = NULL;
    if (records_directory(&path, error) && !(directory = opendir(text_string(&path)))) {
        fail(error, "read", text_string(&path));
    }
    text_free(&path);
    return directory;
}

bool records_list(ServerRecords *records, Text *error) {
    DIR *directory = open_directory(error);
    if (!directory) {
        return false;
    }
    bool is_complete = true;
    for (const struct dirent *entry; is_complete && (entry = readdir(directory));) {
        ServerRecord record;
        if (read_record(dirfd(directory), entry->d_name, &record) && !ARRAY_PUSH(records, record)) {
            is_complete = fail(error, "list", "the servers");
        }
    }
    closedir(directory);
    if (records->count > 1) {
        qsort(records->items, records->count, sizeof *records->items, compare_pids);
    }
    return is_complete;
}

bool record_find(pid_t pid, ServerRecord *record, Text *error) {
    DIR *directory = open_directory(error);
    if (!directory) {
        return false;
    }
    char name[sizeof "-2147483648"];
    (void)snprintf(name, sizeof name, "%d", pid);
    bool is_found = read_record(dirfd(directory), name, record);
    closedir(directory);
    return is_found;
}

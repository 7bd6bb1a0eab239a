/* A process keeps its file locked. The kernel drops the lock at exit and at exec, so a file without
 * one is stale, even if the pid is in use again. */
#include "platform/pid_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "platform/processes.h"

/* XDG_RUNTIME_DIR and TMPDIR are no use here: a service and its owner's shell disagree on them. */
#define DEFAULT_PREFIX "/tmp/moonstep-"

enum {
    FILE_PATH_CAPACITY = PID_FILE_PATH_CAPACITY + sizeof "/draft-XXXXXX",
};

static bool is_private_directory(const struct stat *status, uid_t user) {
    return S_ISDIR(status->st_mode) && status->st_uid == user &&
           !(status->st_mode & (S_IRWXG | S_IRWXO));
}

const char *pid_directory_prepare(PidDirectory *directory) {
    char *path = directory->path;
    const char *chosen = secure_getenv("MOONSTEP_RUNTIME_DIR");
    if (chosen && chosen[0]) {
        (void)snprintf(path, sizeof directory->path, "%s", chosen);
    } else {
        (void)snprintf(path, sizeof directory->path, DEFAULT_PREFIX "%u", geteuid());
    }
    struct stat status;
    if ((mkdir(path, S_IRWXU) != 0 && errno != EEXIST) || lstat(path, &status) != 0) {
        return strerror(errno);
    }
    return is_private_directory(&status, geteuid()) ? NULL
                                                    : "it is not a private directory of this user";
}

/* ---- Reading ---- */

typedef struct Scan {
    PidFileVisitor *visit; /* NULL only removes the stale files. */
    void *context;
    uid_t owner; /* Of the directory. */
} Scan;

/* Another user speaks only for that user's own processes. */
static void read_file(const Scan *scan, int descriptor, int pid) {
    char bytes[PID_FILE_SIZE_LIMIT];
    ssize_t length = read(descriptor, bytes, sizeof bytes);
    if (length > 0 && (scan->owner == geteuid() || process_runs_as(pid, scan->owner))) {
        scan->visit(scan->context, pid, bytes, (size_t)length);
    }
}

static void scan_file(const Scan *scan, int directory, const char *name) {
    int descriptor = openat(directory, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0) {
        return;
    }
    bool is_stale = flock(descriptor, LOCK_SH | LOCK_NB) == 0;
    struct stat status;
    /* Without a link it has been replaced, and the name is a newer file's. */
    if (is_stale && fstat(descriptor, &status) == 0 && status.st_nlink > 0) {
        unlinkat(directory, name, 0);
    } else if (!is_stale && scan->visit) {
        read_file(scan, descriptor, (int)strtol(name, NULL, 10));
    }
    close(descriptor);
}

/* It checks the directory that it has opened, since another user could swap one that is named. */
static void scan_directory(const Scan *scan, const char *path) {
    int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    bool is_private = fstat(descriptor, &status) == 0 && is_private_directory(&status, scan->owner);
    DIR *directory = is_private ? fdopendir(descriptor) : NULL;
    if (!directory) {
        close(descriptor);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(directory));) {
        if (entry->d_name[strspn(entry->d_name, "0123456789")] == '\0') {
            scan_file(scan, descriptor, entry->d_name);
        }
    }
    closedir(directory);
}

void pid_files_visit(const PidDirectory *directory, PidFileVisitor *visit, void *context) {
    Scan scan = {visit, context, geteuid()};
    scan_directory(&scan, directory->path);
    glob_t defaults = {0};
    glob(DEFAULT_PREFIX "[0-9]*", 0, NULL, &defaults);
    for (size_t index = 0; index < defaults.gl_pathc; index++) {
        const char *path = defaults.gl_pathv[index];
        scan.owner = (uid_t)strtoul(path + strlen(DEFAULT_PREFIX), NULL, 10);
        if (geteuid() == 0 || scan.owner == geteuid()) {
            scan_directory(&scan, path);
        }
    }
    globfree(&defaults);
}

/* ---- Writing ---- */

/* A forked child that ends with _exit cannot remove its own file. */
static void remove_stale_files(const PidDirectory *directory) {
    scan_directory(&(Scan){.owner = geteuid()}, directory->path);
}

static void name_own_file(char path[FILE_PATH_CAPACITY], const PidDirectory *directory) {
    (void)snprintf(path, FILE_PATH_CAPACITY, "%s/%d", directory->path, getpid());
}

static void release(PidFile *file) {
    if (file->directory) {
        close(file->descriptor);
    }
    free(file->directory);
    *file = (PidFile){0};
}

const char *pid_file_publish(PidFile *file, const PidDirectory *directory, const char *bytes,
                             size_t length) {
    remove_stale_files(directory);
    char draft[FILE_PATH_CAPACITY];
    char path[FILE_PATH_CAPACITY];
    (void)snprintf(draft, sizeof draft, "%s/draft-XXXXXX", directory->path);
    name_own_file(path, directory);
    PidFile fresh = {.directory = malloc(sizeof *directory)};
    fresh.descriptor = fresh.directory ? mkostemp(draft, O_CLOEXEC) : -1;
    if (fresh.descriptor < 0 || flock(fresh.descriptor, LOCK_EX | LOCK_NB) != 0 ||
        write(fresh.descriptor, bytes, length) != (ssize_t)length || rename(draft, path) != 0) {
        const char *cause = strerror(errno);
        unlink(draft);
        release(&fresh);
        return cause;
    }
    *fresh.directory = *directory;
    release(file);
    *file = fresh;
    return NULL;
}

void pid_file_withdraw(PidFile *file) {
    if (file->directory) {
        char path[FILE_PATH_CAPACITY];
        name_own_file(path, file->directory);
        unlink(path);
        remove_stale_files(file->directory);
    }
    release(file);
}

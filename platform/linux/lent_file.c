#include "platform/linux/lent_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <uv.h>

#include "platform/linux/proc_files.h"

enum {
    READABLE_BY_ALL = S_IRUSR | S_IRGRP | S_IROTH,
};

static bool is_in_reach(int pid, int root, const char *path, const struct stat *ours) {
    struct stat theirs;
    return proc_status_number(pid, "\nUid:", 2) == geteuid() &&
           fstatat(root, path + 1, &theirs, 0) == 0 && theirs.st_dev == ours->st_dev &&
           theirs.st_ino == ours->st_ino;
}

/* A link there would be followed in our own root, and so could lead anywhere. */
static int open_folder(int root, const char *outer, const char *inner) {
    const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    int parent = openat(root, outer, flags);
    if (parent < 0) {
        return -1;
    }
    int folder = openat(parent, inner, flags);
    close(parent);
    struct statvfs system;
    if (folder >= 0 && (fstatvfs(folder, &system) != 0 || (system.f_flag & ST_NOEXEC))) {
        close(folder);
        return -1;
    }
    return folder;
}

static bool write_copy(int folder, const char *name, int original, off_t size) {
    int copy = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR);
    if (copy < 0) {
        return false;
    }
    off_t done = 0;
    while (done < size && sendfile(copy, original, &done, (size_t)(size - done)) > 0) {
    }
    bool is_whole = done == size && fchmod(copy, READABLE_BY_ALL) == 0;
    close(copy);
    if (!is_whole) {
        unlinkat(folder, name, 0);
    }
    return is_whole;
}

static bool lend_copy(LentFile *file, int root, int original, off_t size) {
    static const char *const folders[][2] = {
        {"tmp", "."}, {"var", "tmp"}, {"dev", "shm"}, {"run", "."}, {"dev", "."}, {".", "."},
    };
    uint64_t secret = 0;
    uv_random(NULL, NULL, &secret, sizeof secret, 0, NULL);
    for (size_t index = 0; index < sizeof folders / sizeof *folders && !file->is_copy; index++) {
        (void)snprintf(file->path, sizeof file->path, "/%s/%s/moonstep.%016" PRIx64 ".so",
                       folders[index][0], folders[index][1], secret);
        file->folder = open_folder(root, folders[index][0], folders[index][1]);
        file->is_copy = file->folder >= 0 &&
                        write_copy(file->folder, strrchr(file->path, '/') + 1, original, size);
        if (file->folder >= 0 && !file->is_copy) {
            close(file->folder);
        }
    }
    return file->is_copy;
}

bool file_lend(LentFile *file, int pid, const char *path, size_t length_limit) {
    int original = realpath(path, file->path) ? open(file->path, O_RDONLY | O_CLOEXEC) : -1;
    if (original < 0) {
        return false;
    }
    int root = proc_open(pid, "root", O_PATH | O_DIRECTORY);
    struct stat status;
    bool is_lent =
        root >= 0 && fstat(original, &status) == 0 &&
        ((strlen(file->path) < length_limit && is_in_reach(pid, root, file->path, &status)) ||
         lend_copy(file, root, original, status.st_size));
    if (root >= 0) {
        close(root);
    }
    close(original);
    return is_lent;
}

void file_take_back(LentFile *file) {
    if (file->is_copy) {
        unlinkat(file->folder, strrchr(file->path, '/') + 1, 0);
        close(file->folder);
        file->is_copy = false;
    }
}

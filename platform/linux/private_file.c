/* Where the file system allows it, the file has no name until it is whole, so a writer that is
 * killed leaves nothing. */
#include "platform/private_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "platform/files.h"
#include "platform/system.h"

/* glibc has it from 2.19 on. */
#ifndef O_TMPFILE
#define O_TMPFILE (020000000 | O_DIRECTORY)
#endif

enum {
    OWNER_ONLY = S_IRUSR | S_IWUSR,
};

static int check_place(const char *path) {
    struct stat status;
    if (lstat(path, &status) != 0) {
        return errno == ENOENT && files_base_name(path)[0] ? 0 : -errno;
    }
    return S_ISREG(status.st_mode) ? 0 : S_ISDIR(status.st_mode) ? -EISDIR : -EEXIST;
}

int private_file_open(PrivateFile *file, const char *path) {
    if (strlen(path) + sizeof ".moonstep-0123456789abcdef" > PRIVATE_PATH_CAPACITY) {
        return -ENAMETOOLONG;
    }
    int status = check_place(path);
    if (status != 0) {
        return status;
    }
    int folder_length = (int)(files_base_name(path) - path);
    snprintf(file->path, sizeof file->path, "%s", path);
    snprintf(file->unfinished, sizeof file->unfinished, "%.*s.", folder_length, path);
    bool can_link = access("/proc/thread-self/fd", X_OK) == 0;
    file->handle =
        can_link ? open(file->unfinished, O_TMPFILE | O_WRONLY | O_CLOEXEC, OWNER_ONLY) : -1;
    snprintf(file->unfinished, sizeof file->unfinished, "%.*s.moonstep-%016llx", folder_length,
             path, (unsigned long long)system_random_seed());
    file->has_name = file->handle < 0;
    if (file->has_name) {
        file->handle = open(file->unfinished, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, OWNER_ONLY);
    }
    return file->handle < 0 ? -errno : 0;
}

int private_file_write(PrivateFile *file, const void *bytes, size_t length) {
    for (size_t done = 0; done < length;) {
        ssize_t count = write((int)file->handle, (const char *)bytes + done, length - done);
        if (count < 0 && errno != EINTR) {
            return -errno;
        }
        done += count > 0 ? (size_t)count : 0;
    }
    return 0;
}

static bool give_name(PrivateFile *file) {
    char link[sizeof "/proc/thread-self/fd/-2147483648"];
    snprintf(link, sizeof link, "/proc/thread-self/fd/%d", (int)file->handle);
    file->has_name = file->has_name ||
                     linkat(AT_FDCWD, link, AT_FDCWD, file->unfinished, AT_SYMLINK_FOLLOW) == 0;
    return file->has_name;
}

/* Some file systems report a full disk only when the data is flushed. */
int private_file_finish(PrivateFile *file) {
    bool is_placed = fdatasync((int)file->handle) == 0 && give_name(file) &&
                     rename(file->unfinished, file->path) == 0;
    int status = is_placed ? 0 : -errno;
    file->has_name &= !is_placed;
    private_file_discard(file);
    return status;
}

void private_file_discard(PrivateFile *file) {
    close((int)file->handle);
    if (file->has_name) {
        unlink(file->unfinished);
    }
}

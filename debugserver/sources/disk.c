#include "sources/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "sources/path.h"
#include "text/hash.h"

static char first_folder[PATH_MAX];
static int64_t first_time;

static int64_t nanoseconds(struct timespec time) {
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}

int64_t disk_time(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return nanoseconds(now);
}

__attribute__((constructor)) static void remember_start(void) {
    first_time = disk_time();
    if (!getcwd(first_folder, sizeof first_folder))
        first_folder[0] = '/';
}

const char *disk_first_folder(void) {
    return first_folder;
}

int64_t disk_first_time(void) {
    return first_time;
}

bool file_stamp_is_same(const FileStamp *first, const FileStamp *second) {
    return first->device == second->device && first->inode == second->inode &&
           first->size == second->size && first->modified == second->modified;
}

bool disk_stamp(const char *path, FileStamp *stamp) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    *stamp = (FileStamp){status.st_dev, status.st_ino, status.st_size, nanoseconds(status.st_mtim)};
    return true;
}

static bool read_up_to(int descriptor, size_t size, Text *contents) {
    char *bytes = text_extend(contents, size);
    size_t length = 0;
    ssize_t count = 1;
    while (bytes && length < size && count > 0) {
        count = TEMP_FAILURE_RETRY(read(descriptor, bytes + length, size - length));
        length += count > 0 ? (size_t)count : 0;
    }
    text_truncate(contents, length);
    return bytes && count >= 0;
}

bool disk_read(const char *path, Text *contents) {
    FileStamp stamp;
    if (!disk_stamp(path, &stamp) || stamp.size > DISK_FILE_LIMIT)
        return false;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0)
        return false;
    text_truncate(contents, 0);
    bool complete = read_up_to(descriptor, (size_t)stamp.size, contents);
    close(descriptor);
    return complete;
}

/* The kernel gets the path as written: after a link, ".." is not the folder that it seems. */
static char *find_real_path(const char *folder, const char *path) {
    Text written = {0};
    if (folder && !path_is_absolute(path))
        text_format(&written, "%s/", folder);
    text_append_string(&written, path);
    FileStamp stamp;
    bool exists = text_string(&written)[0] == '/' && disk_stamp(written.bytes, &stamp);
    char *real_path = exists ? realpath(written.bytes, NULL) : NULL;
    text_free(&written);
    return real_path;
}

static uint64_t hash_path(const char *path) {
    return path ? hash_bytes(path, strlen(path)) : 0;
}

Location location_at(const char *folder, const char *path) {
    char *real_path = find_real_path(folder, path);
    char *clean = real_path && strstr(path, "../") ? strdup(real_path) : path_join(folder, path);
    return (Location){clean, real_path, hash_path(clean), hash_path(real_path)};
}

bool location_is_same(const Location *first, const Location *second) {
    if (first->real_path && second->real_path && first->real_path_hash == second->real_path_hash)
        return strcmp(first->real_path, second->real_path) == 0;
    return first->path && second->path && first->path_hash == second->path_hash &&
           strcmp(first->path, second->path) == 0;
}

void location_free(Location *location) {
    free(location->path);
    free(location->real_path);
    *location = (Location){0};
}

#include "sources/disk.h"

#include <limits.h>
#include <stdlib.h>
#include <time.h>
#include <uv.h>

#include "platform/files.h"
#include "sources/path.h"
#include "text/hash.h"

static char first_folder[PATH_MAX];
static int64_t first_time;

static int64_t nanoseconds(int64_t seconds, int64_t fraction) {
    return (int64_t)((uint64_t)seconds * 1000000000 + (uint64_t)fraction);
}

int64_t disk_time(void) {
    struct timespec now = {0};
    (void)timespec_get(&now, TIME_UTC);
    return nanoseconds(now.tv_sec, now.tv_nsec);
}

__attribute__((constructor)) static void remember_start(void) {
    first_time = disk_time();
    if (!files_current_folder(first_folder, sizeof first_folder)) {
        first_folder[0] = '/';
    }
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

/* A call of libuv's without a loop is done when it returns. */
static int finish(uv_fs_t *request, int result) {
    uv_fs_req_cleanup(request);
    return result;
}

bool disk_stamp(const char *path, FileStamp *stamp) {
    uv_fs_t request;
    const uv_stat_t *status = &request.statbuf;
    if (finish(&request, uv_fs_stat(NULL, &request, path, NULL)) < 0 ||
        (status->st_mode & S_IFMT) != S_IFREG) {
        return false;
    }
    *stamp = (FileStamp){status->st_dev, status->st_ino, (int64_t)status->st_size,
                         nanoseconds(status->st_mtim.tv_sec, status->st_mtim.tv_nsec)};
    return true;
}

static bool read_up_to(uv_file file, size_t size, Text *contents) {
    char *bytes = text_extend(contents, size);
    size_t length = 0;
    int count = 1;
    while (bytes && length < size && count > 0) {
        uv_fs_t request;
        uv_buf_t room = uv_buf_init(bytes + length, (unsigned)(size - length));
        count = finish(&request, uv_fs_read(NULL, &request, file, &room, 1, -1, NULL));
        length += count > 0 ? (size_t)count : 0;
    }
    text_truncate(contents, length);
    return bytes && count >= 0;
}

bool disk_read(const char *path, Text *contents) {
    FileStamp stamp;
    if (!disk_stamp(path, &stamp) || stamp.size > SOURCE_FILE_LIMIT) {
        return false;
    }
    uv_fs_t request;
    int flags = UV_FS_O_RDONLY | UV_FS_O_NONBLOCK | UV_FS_O_NOCTTY;
    uv_file file = finish(&request, uv_fs_open(NULL, &request, path, flags, 0, NULL));
    if (file < 0) {
        return false;
    }
    text_truncate(contents, 0);
    bool is_complete = read_up_to(file, (size_t)stamp.size, contents);
    finish(&request, uv_fs_close(NULL, &request, file, NULL));
    return is_complete;
}

char *disk_real_path(const char *path) {
    uv_fs_t request;
    char *real_path =
        uv_fs_realpath(NULL, &request, path, NULL) < 0 ? NULL : files_copy_path(request.ptr);
    uv_fs_req_cleanup(&request);
    return real_path;
}

/* The kernel gets the path as written: after a link, ".." is not the folder that it seems. */
static char *find_real_path(const char *folder, const char *path) {
    Text written = {0};
    if (folder && !path_is_absolute(path)) {
        text_format(&written, "%s/", folder);
    }
    text_append_string(&written, path);
    FileStamp stamp;
    bool exists = files_root_length(text_string(&written)) > 0 && disk_stamp(written.bytes, &stamp);
    char *real_path = exists ? disk_real_path(written.bytes) : NULL;
    text_free(&written);
    return real_path;
}

static uint64_t hash_path(const char *path) {
    return path ? hash_bytes(path, strlen(path)) : 0;
}

DiskLocation location_at(const char *folder, const char *spelling) {
    char *path = files_copy_path(spelling);
    if (!path) {
        return (DiskLocation){0};
    }
    char *real_path = find_real_path(folder, path);
    char *clean = real_path && strstr(path, "../") ? strdup(real_path) : path_join(folder, path);
    free(path);
    return (DiskLocation){clean, real_path, hash_path(clean), hash_path(real_path)};
}

bool location_is_same(const DiskLocation *first, const DiskLocation *second) {
    if (first->real_path && second->real_path && first->real_path_hash == second->real_path_hash) {
        return strcmp(first->real_path, second->real_path) == 0;
    }
    return first->path && second->path && first->path_hash == second->path_hash &&
           strcmp(first->path, second->path) == 0;
}

void location_free(DiskLocation *location) {
    free(location->path);
    free(location->real_path);
    *location = (DiskLocation){0};
}

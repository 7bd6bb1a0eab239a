#include "library/files.h"

#include <stdio.h>

static int finish(uv_fs_t *request, int result) {
    uv_fs_req_cleanup(request);
    return result;
}

int file_examine(const char *path, bool *is_folder) {
    uv_fs_t request;
    int status = uv_fs_stat(NULL, &request, path, NULL);
    *is_folder = status == 0 && (request.statbuf.st_mode & S_IFMT) == S_IFDIR;
    return finish(&request, status);
}

bool file_exists(const char *path) {
    return file_examine(path, &(bool){false}) == 0;
}

uv_file file_open(const char *path, int flags) {
    uv_fs_t request;
    return finish(&request, uv_fs_open(NULL, &request, path, flags, 0, NULL));
}

int file_read(uv_file file, char *bytes, size_t capacity) {
    uv_fs_t request;
    uv_buf_t buffer = uv_buf_init(bytes, (unsigned)capacity);
    return finish(&request, uv_fs_read(NULL, &request, file, &buffer, 1, -1, NULL));
}

void file_close(uv_file file) {
    uv_fs_t request;
    finish(&request, uv_fs_close(NULL, &request, file, NULL));
}

int file_read_rest(uv_file file, size_t limit, Text *text) {
    char piece[BUFSIZ];
    int length = 0;
    while (text->length <= limit && (length = file_read(file, piece, sizeof piece)) > 0) {
        text_append(text, piece, (size_t)length);
    }
    if (length < 0) {
        return length;
    }
    return text->failed ? UV_ENOMEM : 0;
}

int file_read_whole(const char *path, size_t limit, Text *text) {
    uv_file file = file_open(path, UV_FS_O_RDONLY | UV_FS_O_NONBLOCK);
    if (file < 0) {
        return file;
    }
    int status = file_read_rest(file, limit, text);
    file_close(file);
    return status;
}

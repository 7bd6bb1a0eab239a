/* libuv's calls on files, as plain functions that wait. Any thread may call these. */
#ifndef MOONSTEP_LIBRARY_FILES_H
#define MOONSTEP_LIBRARY_FILES_H

#include <stdbool.h>
#include <uv.h>

#include "text/text.h"

/* The standard descriptors. */
enum {
    FILE_INPUT,
    FILE_OUTPUT,
    FILE_ERROR,
};

/* Gives 0 or a libuv error. */
int file_examine(const char *path, bool *is_folder);

bool file_exists(const char *path);

/* Gives a descriptor or a libuv error. */
uv_file file_open(const char *path, int flags);

/* Gives the length or a libuv error. */
int file_read(uv_file file, char *bytes, size_t capacity);

void file_close(uv_file file);

/* Both append a file's bytes, but stop soon after `limit` of them. They give 0 or a libuv error. */
int file_read_rest(uv_file file, size_t limit, Text *text);
int file_read_whole(const char *path, size_t limit, Text *text);

#endif

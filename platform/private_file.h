/* Writes a file that only its user can read, and that appears whole or not at all.
 *
 * On Linux these allocate nothing and take no lock, so a forked copy may call them. Each gives 0 or
 * a libuv error. One thread at a time may use a file.
 */
#ifndef MOONSTEP_PLATFORM_PRIVATE_FILE_H
#define MOONSTEP_PLATFORM_PRIVATE_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    PRIVATE_PATH_CAPACITY = 4096,
};

typedef struct PrivateFile {
    intptr_t handle;
    bool has_name; /* The unfinished file is at `unfinished`, and not nameless. */
    char path[PRIVATE_PATH_CAPACITY];
    char unfinished[PRIVATE_PATH_CAPACITY];
} PrivateFile;

/* It refuses a path at which there is anything but a regular file. */
int private_file_open(PrivateFile *file, const char *path);

int private_file_write(PrivateFile *file, const void *bytes, size_t length);

/* One of these must follow an open that has succeeded. The first puts the file in its place, where
 * it replaces any other. */
int private_file_finish(PrivateFile *file);
void private_file_discard(PrivateFile *file);

#endif

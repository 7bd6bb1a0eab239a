/* Lets another process read a file of ours, though it may have other mounts, another root or
 * another user. It is for this folder alone. Any thread may call these. */
#ifndef MOONSTEP_PLATFORM_LINUX_LENT_FILE_H
#define MOONSTEP_PLATFORM_LINUX_LENT_FILE_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

/* It starts as {0}. */
typedef struct LentFile {
    char path[PATH_MAX]; /* As the process sees it. */
    bool is_copy;
    int folder; /* Of the copy. */
} LentFile;

/* The path that it gets is shorter than `length_limit`. False if there is no place for a copy. */
bool file_lend(LentFile *file, int pid, const char *path, size_t length_limit);

/* Removes any copy. */
void file_take_back(LentFile *file);

#endif

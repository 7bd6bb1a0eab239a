/* The functions of POSIX and GNU for strings and memory that the project uses, and Windows lacks.
 * The build puts this before every file. */
#ifndef MOONSTEP_PLATFORM_WINDOWS_LIBC_H
#define MOONSTEP_PLATFORM_WINDOWS_LIBC_H

#include <limits.h>
#include <stddef.h>
#include <stdio.h>

/* The headers keep the old limit of 260, and a character can take three bytes. */
#undef PATH_MAX
#undef FILENAME_MAX
#define PATH_MAX 4096
#define FILENAME_MAX PATH_MAX
#define NAME_MAX (3 * 255)

void *memmem(const void *bytes, size_t length, const void *wanted, size_t wanted_length);
void *memrchr(const void *bytes, int wanted, size_t length);
void *reallocarray(void *block, size_t count, size_t size);
char *stpcpy(char *target, const char *string);
char *strchrnul(const char *string, int wanted);
char *strndup(const char *string, size_t limit);

#endif

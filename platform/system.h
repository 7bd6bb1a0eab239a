/* What Lua's standard library needs beyond ISO C. The VM runs without libuv, so it cannot take
 * these from there. Any thread may call them. */
#ifndef MOONSTEP_PLATFORM_SYSTEM_H
#define MOONSTEP_PLATFORM_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum {
    TEMPORARY_NAME_CAPACITY = FILENAME_MAX,
};

/* Gives a new name for os.tmpname. Except on Windows, an empty file reserves it. */
bool system_create_temporary_file(char name[TEMPORARY_NAME_CAPACITY]);

/* Whether the file can be read, without opening it. */
bool system_is_readable(const char *path);

/* Decodes the result of `system` or `pclose`. Gives whether a signal ended the command, and sets
 * `*number` to that signal or else to the exit code. */
bool system_decode_status(int status, int *number);

/* The folder of the running program, on a system where Lua's search paths can name it. */
bool system_program_folder(char *folder, size_t capacity);

/* A seed that keeps hash collisions unpredictable. */
uint64_t system_random_seed(void);

#endif

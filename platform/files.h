/* What libuv lacks for files. Any thread may call these. */
#ifndef MOONSTEP_PLATFORM_FILES_H
#define MOONSTEP_PLATFORM_FILES_H

#include <stdbool.h>
#include <stddef.h>

/* The working directory. Unlike uv_cwd, a constructor may call it, since it loads no library. */
bool files_current_folder(char *folder, size_t capacity);

/* Whether one component of a path matches a pattern of the shell's. */
bool files_name_matches(const char *name, const char *pattern, bool ignores_case);

#endif

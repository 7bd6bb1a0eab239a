/* What libuv lacks for files. Any thread may call these. */
#ifndef MOONSTEP_PLATFORM_FILES_H
#define MOONSTEP_PLATFORM_FILES_H

#include <stdbool.h>
#include <stddef.h>

#ifdef _WIN32
#define PROGRAM_ENDING ".exe"
#define MODULE_ENDING ".dll"
#else
#define PROGRAM_ENDING ""
#define MODULE_ENDING ".so"
#endif

/* The length of the root at the start of a path, such as "/" or "c:/", or 0 if it is relative. */
size_t files_root_length(const char *path);

/* What follows the last separator. */
const char *files_base_name(const char *path);

/* What follows `folder` and a separator in `path`, or NULL. */
const char *files_below(const char *path, const char *folder);

/* Whether two paths differ at most as this system allows: on Windows, in separators and case. */
bool files_are_spelled_alike(const char *left, const char *right);

/* Whether a program that uses the system's code page can name that path as it is. */
bool files_fit_code_page(const char *path);

/* Spells a folder so that any program can name it, whatever its code page. On Windows that takes
 * its short name, unless it is ASCII. False if it has none, and stays as it was. */
bool files_shorten_folder(char *folder, size_t capacity);

/* A copy of a path that the program or the system gave, for the caller to free, in the form that
 * libuv and sources/path.h take. On Windows that is UTF-8, with slashes and a lower-case drive. */
char *files_copy_path(const char *path);

/* The working directory, in that form. Unlike uv_cwd, a constructor may call it, since it loads
 * no library. */
bool files_current_folder(char *folder, size_t capacity);

/* Whether one component of a path matches a pattern of the shell's. */
bool files_name_matches(const char *name, const char *pattern);

#endif

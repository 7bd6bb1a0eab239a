#include "platform/files.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

size_t files_root_length(const char *path) {
    return path[0] == '/';
}

const char *files_base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *files_below(const char *path, const char *folder) {
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length + 1 : NULL;
}

bool files_are_spelled_alike(const char *left, const char *right) {
    return strcmp(left, right) == 0;
}

bool files_fit_code_page(const char *path) {
    (void)path;
    return true;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): Windows writes to it. */
bool files_shorten_folder(char *folder, size_t capacity) {
    (void)folder;
    (void)capacity;
    return true;
}

char *files_copy_path(const char *path) {
    return strdup(path);
}

bool files_current_folder(char *folder, size_t capacity) {
    return getcwd(folder, capacity) != NULL;
}

bool files_name_matches(const char *name, const char *pattern) {
    return fnmatch(pattern, name, 0) == 0;
}

#include "platform/files.h"

#include <fnmatch.h>
#include <unistd.h>

bool files_current_folder(char *folder, size_t capacity) {
    return getcwd(folder, capacity) != NULL;
}

bool files_name_matches(const char *name, const char *pattern, bool ignores_case) {
    return fnmatch(pattern, name, ignores_case ? FNM_CASEFOLD : 0) == 0;
}

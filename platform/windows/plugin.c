#include "platform/plugin.h"

#include <stdlib.h>

#include "platform/windows/wide.h"

/* A module's own DLLs are sought beside it, which Windows does only for a full path. Each DLL names
 * the file of every symbol that it imports, so none is global. */
void *plugin_open(const char *path, bool is_global) {
    (void)is_global;
    wchar_t *wide = wide_from(CP_ACP, path);
    if (!wide) {
        return NULL;
    }
    wchar_t full[PATH_MAX];
    DWORD length = wcspbrk(wide, L"/\\") ? GetFullPathNameW(wide, PATH_MAX, full, NULL) : 0;
    HMODULE plugin = length > 0 && length < PATH_MAX
                         ? LoadLibraryExW(full, NULL, LOAD_WITH_ALTERED_SEARCH_PATH)
                         : LoadLibraryW(wide);
    DWORD error = GetLastError();
    free(wide);
    SetLastError(error);
    return plugin;
}

void *plugin_find(void *plugin, const char *name) {
    return (void *)GetProcAddress(plugin, name);
}

const char *plugin_error(void) {
    return wide_error_text(GetLastError());
}

void plugin_close(void *plugin) {
    FreeLibrary(plugin);
}

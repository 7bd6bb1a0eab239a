#include "platform/plugin.h"

#include <string.h>

#include "platform/windows/wide.h"

/* Each DLL names the file of every symbol that it imports, so none is global. Windows would seek a
 * relative path in other folders before the current one. */
void *plugin_open(const char *path, bool is_global) {
    (void)is_global;
    char full[PATH_MAX];
    DWORD length = strpbrk(path, "/\\") ? GetFullPathNameA(path, sizeof full, full, NULL) : 0;
    return LoadLibraryA(length > 0 && length < sizeof full ? full : path);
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

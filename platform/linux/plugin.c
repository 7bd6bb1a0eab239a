#include "platform/plugin.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "platform/linux/plugin_watch.h"

static void (*on_open)(const void *inside);

void plugin_watch(void (*callback)(const void *inside)) {
    on_open = callback;
}

void *plugin_open(const char *path, bool is_global) {
    void *plugin = dlopen(path, RTLD_NOW | (is_global ? RTLD_GLOBAL : RTLD_LOCAL));
    struct link_map *library;
    if (plugin && on_open && dlinfo(plugin, RTLD_DI_LINKMAP, (void *)&library) == 0) {
        on_open(library->l_ld);
    }
    return plugin;
}

/* Replaces the part that it is given with the first path that has it. */
static int match_path(struct dl_phdr_info *library, size_t size, void *argument) {
    (void)size;
    const char **name = argument;
    bool matches = strstr(library->dlpi_name, *name) != NULL;
    *name = matches ? library->dlpi_name : *name;
    return matches;
}

void *plugin_open_loaded(const char *part) {
    return dl_iterate_phdr(match_path, (void *)&part) ? dlopen(part, RTLD_LAZY) : NULL;
}

void *plugin_find(void *plugin, const char *name) {
    return dlsym(plugin, name);
}

const char *plugin_error(void) {
    return dlerror();
}

void plugin_close(void *plugin) {
    dlclose(plugin);
}

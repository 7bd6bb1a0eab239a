/* Loading of Lua's C modules. libuv's loader cannot make a library's symbols global, and the VM
 * runs without libuv. Any thread may call these. */
#ifndef MOONSTEP_PLATFORM_PLUGIN_H
#define MOONSTEP_PLATFORM_PLUGIN_H

#include <stdbool.h>

/* Both give NULL on failure, and then plugin_error says why. */
void *plugin_open(const char *path, bool is_global);
void *plugin_find(void *plugin, const char *name);

/* Opens a library that is already loaded and has this in its path, or gives NULL. */
void *plugin_open_loaded(const char *part);

const char *plugin_error(void);
void plugin_close(void *plugin);

#endif

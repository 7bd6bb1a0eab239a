/* Which code is an installed library's, by its name alone. Any thread may call these. */
#ifndef MOONSTEP_SOURCES_LIBRARIES_H
#define MOONSTEP_SOURCES_LIBRARIES_H

#include <stdbool.h>

/* Whether a path goes through a folder where a package manager or a host installs code. */
bool library_is_installed(const char *path);

/* Whether a chunk name, without its mark, is that of code that is built into a host. */
bool library_is_built_in(const char *name);

#endif

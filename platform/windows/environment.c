#include "platform/environment.h"

#include <stdlib.h>

#include "platform/windows/image.h"

const char *environment_get(const char *name) {
    return getenv(name);
}

/* Windows keeps no copy of the variables that a process was started with. */
char *environment_get_original(const char *name) {
    (void)name;
    return NULL;
}

/* Each C library in the process has a copy of the environment, and gives that to its children. */
void environment_unset(const char *name) {
    _putenv_s(name, "");
    int (*host_put)(const char *name, const char *value) = image_find_in_c_library("_putenv_s");
    if (host_put) {
        host_put(name, "");
    }
}

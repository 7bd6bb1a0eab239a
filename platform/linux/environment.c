#include "platform/environment.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

/* The array that the kernel made. A host that overwrites the strings with its title first points
 * this array at copies of them. */
static char **original_array;

#ifdef __GLIBC__
/* glibc passes the arguments of `main` to constructors, and that array follows them. */
__attribute__((constructor)) static void find_original_array(int count, char **arguments) {
    original_array = arguments + count + 1;
}
#endif

const char *environment_get(const char *name) {
    return secure_getenv(name);
}

static char *copy_value(const char *entry, const char *name) {
    size_t length = strlen(name);
    bool is_named = strncmp(entry, name, length) == 0 && entry[length] == '=';
    return is_named ? strdup(entry + length + 1) : NULL;
}

/* The strings that the kernel made still hold a variable that has been removed from the array. */
static char *search_original_strings(const char *name) {
    FILE *file = fopen("/proc/self/environ", "re");
    if (!file) {
        return NULL;
    }
    char *value = NULL;
    char *entry = NULL;
    size_t capacity = 0;
    while (!value && getdelim(&entry, &capacity, '\0', file) >= 0) {
        value = copy_value(entry, name);
    }
    free(entry);
    (void)fclose(file);
    return value;
}

char *environment_get_original(const char *name) {
    if (getauxval(AT_SECURE)) {
        return NULL;
    }
    char *value = NULL;
    for (char **entry = original_array; !value && entry && *entry; entry++) {
        value = copy_value(*entry, name);
    }
    return value ? value : search_original_strings(name);
}

void environment_unset(const char *name) {
    unsetenv(name);
}

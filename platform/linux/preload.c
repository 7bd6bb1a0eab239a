#include "platform/preload.h"

#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "platform/pid_file.h"

/* The loader splits its list at these, expands what follows a $, and has no way to quote. */
static const char SPECIAL_BYTES[] = " :$";

const char *preload_obstacle(void) {
    return NULL;
}

/* The link stays, since processes that outlive the debugger pass its name on to their children. */
static const char *link_under_plain_name(char path[PATH_MAX]) {
    PidDirectory directory;
    const char *cause = pid_directory_prepare(&directory);
    struct stat status;
    if (cause || stat(path, &status) != 0) {
        return cause ? cause : strerror(errno);
    }
    char name[PATH_MAX];
    int length = snprintf(name, sizeof name, "%s/preload-%ju-%ju.so", directory.path,
                          (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    if (length >= PATH_MAX || strpbrk(name, SPECIAL_BYTES)) {
        return "the loader takes no path with a space, a colon or a dollar sign";
    }
    unlink(name);
    if (symlink(path, name) != 0 && errno != EEXIST) {
        return strerror(errno);
    }
    memcpy(path, name, sizeof name);
    return NULL;
}

/* Both variables are lists with colons. */
static bool append_item(const PreloadEnvironment *environment, const char *name, const char *item) {
    const char *earlier = environment->get(environment->context, name);
    bool has_earlier = earlier && earlier[0];
    char *list = NULL;
    if (asprintf(&list, "%s%s%s", has_earlier ? earlier : "", has_earlier ? ":" : "", item) < 0) {
        return false;
    }
    environment->set(environment->context, name, list);
    free(list);
    return true;
}

const char *preload_arrange(const char *library, const PreloadEnvironment *environment) {
    char path[PATH_MAX];
    if (!realpath(library, path)) {
        return strerror(errno);
    }
    const char *cause = strpbrk(path, SPECIAL_BYTES) ? link_under_plain_name(path) : NULL;
    if (cause) {
        return cause;
    }
    /* A program that is built with AddressSanitizer would refuse to start behind any library. */
    bool is_arranged = append_item(environment, "LD_PRELOAD", path) &&
                       append_item(environment, "ASAN_OPTIONS", "verify_asan_link_order=0");
    return is_arranged ? NULL : strerror(ENOMEM);
}

const char *preload_execute(char *const *words) {
    execvp(words[0], words);
    return strerror(errno);
}

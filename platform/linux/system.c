#include "platform/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

bool system_create_temporary_file(char name[TEMPORARY_NAME_CAPACITY]) {
    (void)snprintf(name, TEMPORARY_NAME_CAPACITY, "/tmp/lua_XXXXXX");
    int descriptor = mkstemp(name);
    return descriptor >= 0 && close(descriptor) == 0;
}

bool system_is_readable(const char *path) {
    return eaccess(path, R_OK) == 0;
}

bool system_decode_status(int status, int *number) {
    if (WIFSIGNALED(status)) {
        *number = WTERMSIG(status);
        return true;
    }
    *number = WIFEXITED(status) ? WEXITSTATUS(status) : status;
    return false;
}

uint64_t system_random_seed(void) {
    uint64_t seed;
    arc4random_buf(&seed, sizeof seed);
    return seed;
}

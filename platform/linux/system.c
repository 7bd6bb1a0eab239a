#include "platform/system.h"

#include <linux/random.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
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

/* NOLINTNEXTLINE(readability-non-const-parameter): other systems write to it. */
bool system_program_folder(char *folder, size_t capacity) {
    (void)folder;
    (void)capacity;
    return false;
}

/* Before Linux 3.17 the call fails, and the seed is the time and the place of the stack. */
uint64_t system_random_seed(void) {
    uint64_t seed = (uint64_t)time(NULL) << 32 ^ (uintptr_t)&seed;
    syscall(SYS_getrandom, &seed, sizeof seed, GRND_NONBLOCK);
    return seed;
}

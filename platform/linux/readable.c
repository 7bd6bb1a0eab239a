#include "platform/readable.h"

#include <errno.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SMALLEST_PAGE = 4096,
};

/* The kernel copies the signal set before it looks at the operation, which is an invalid one. */
static bool is_readable_word(uintptr_t address) {
    int saved_errno = errno;
    bool is_readable = address >= SMALLEST_PAGE &&
                       syscall(SYS_rt_sigprocmask, -1, address & ~(uintptr_t)7, NULL, 8) != 0 &&
                       errno == EINVAL;
    errno = saved_errno;
    return is_readable;
}

bool memory_is_readable(const void *start, size_t size) {
    uintptr_t last = (uintptr_t)start + size - 1;
    for (uintptr_t address = (uintptr_t)start; address < last; address += SMALLEST_PAGE) {
        if (!is_readable_word(address)) {
            return false;
        }
    }
    return is_readable_word(last);
}

#include "platform/readable.h"

#include <errno.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SMALLEST_PAGE = 4096,
    /* FUTEX_WAKE_OP_PRIVATE, and its operation "add 0, and wake if the word was 0x5ad". */
    WAKE_WITH_OPERATION = 5 | 128,
    ADD_ZERO = 1 << 28 | 0x5ad,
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

/* The kernel adds atomically, so no other thread's store is lost. */
static bool is_writable_word(uintptr_t address) {
    int saved_errno = errno;
    uint32_t unused = 0;
    bool is_writable = syscall(SYS_futex, &unused, WAKE_WITH_OPERATION, 0, NULL,
                               address & ~(uintptr_t)3, ADD_ZERO) >= 0;
    errno = saved_errno;
    return is_writable;
}

static bool is_each_page(const void *start, size_t size, bool (*is_good)(uintptr_t address)) {
    uintptr_t first = (uintptr_t)start;
    uintptr_t last = first + size - 1;
    if (last < first || !is_good(first)) {
        return false;
    }
    for (uintptr_t page = first / SMALLEST_PAGE + 1; page <= last / SMALLEST_PAGE; page++) {
        if (!is_good(page * SMALLEST_PAGE)) {
            return false;
        }
    }
    return true;
}

bool memory_is_readable(const void *start, size_t size) {
    return is_each_page(start, size, is_readable_word);
}

bool memory_is_writable(const void *start, size_t size) {
    return is_each_page(start, size, is_writable_word);
}

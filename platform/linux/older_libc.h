/* What glibc 2.17 or musl lacks. A portable build puts this before every file. */
#ifndef MOONSTEP_PLATFORM_LINUX_OLDER_LIBC_H
#define MOONSTEP_PLATFORM_LINUX_OLDER_LIBC_H

#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* musl defines it in <limits.h>, and the VM has its own. */
#undef PAGE_SIZE

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

/* Calls from 424 on have one number on every processor. */
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_close_range
#define SYS_close_range 436
#endif

#ifdef __GLIBC__
#ifndef SYS_getrandom
#define SYS_getrandom __NR_getrandom
#endif

#define gettid() ((pid_t)syscall(SYS_gettid))

static inline void *reallocarray(void *block, size_t count, size_t size) {
    return __builtin_mul_overflow(count, size, &size) ? NULL : realloc(block, size);
}
#endif

#endif

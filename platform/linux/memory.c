#include "platform/memory.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>

void *memory_allocate_aligned(size_t size) {
    return aligned_alloc(size, size);
}

void memory_free_aligned(void *block) {
    free(block);
}

void memory_populate(void *pages, size_t size) {
    madvise(pages, size, MADV_POPULATE_WRITE);
}

void memory_prefer_huge_pages(void *pages, size_t size) {
    madvise(pages, size, MADV_HUGEPAGE);
}

bool memory_has_room(size_t size) {
    int saved_errno = errno;
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages != MAP_FAILED) {
        munmap(pages, size);
    }
    errno = saved_errno;
    return pages != MAP_FAILED;
}

void memory_free(void *block) {
    enum {
        SMALLEST_MAPPED_SIZE = 128 << 10
    };
    void *shrunk = malloc_usable_size(block) >= SMALLEST_MAPPED_SIZE ? realloc(block, 1) : NULL;
    free(shrunk ? shrunk : block);
}

void memory_trim(void) {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

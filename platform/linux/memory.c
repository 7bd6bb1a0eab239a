#include "platform/memory.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "platform/linux/copy_arena.h"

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

void *memory_resize(void *block, size_t old_size, size_t new_size) {
    return copy_arena_is_in_use() ? copy_arena_resize(block, old_size, new_size)
                                  : realloc(block, new_size);
}

void *memory_allocate_cleared(size_t size) {
    return copy_arena_is_in_use() ? memset(copy_arena_resize(NULL, 0, size), 0, size)
                                  : calloc(1, size);
}

void memory_free(void *block) {
    enum {
        SMALLEST_MAPPED_SIZE = 128 << 10
    };
    if (copy_arena_is_in_use()) {
        copy_arena_free(block);
        return;
    }
    void *shrunk = malloc_usable_size(block) >= SMALLEST_MAPPED_SIZE ? realloc(block, 1) : NULL;
    free(shrunk ? shrunk : block);
}

void memory_trim(void) {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

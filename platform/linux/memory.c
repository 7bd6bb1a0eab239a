#include "platform/memory.h"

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

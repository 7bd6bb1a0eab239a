#include "platform/memory.h"

#include <sys/mman.h>

void memory_populate(void *pages, size_t size) {
    madvise(pages, size, MADV_POPULATE_WRITE);
}

void memory_prefer_huge_pages(void *pages, size_t size) {
    madvise(pages, size, MADV_HUGEPAGE);
}

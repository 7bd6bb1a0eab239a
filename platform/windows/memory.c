#include "platform/memory.h"

#include <malloc.h>
#include <windows.h>

#include "platform/readable.h"

void *memory_allocate_aligned(size_t size) {
    return _aligned_malloc(size, size);
}

void memory_free_aligned(void *block) {
    _aligned_free(block);
}

/* Windows takes neither piece of advice. */
void memory_populate(void *pages, size_t size) {
    (void)pages;
    (void)size;
}

void memory_prefer_huge_pages(void *pages, size_t size) {
    (void)pages;
    (void)size;
}

bool memory_is_readable(const void *start, size_t size) {
    const DWORD unreadable = PAGE_NOACCESS | PAGE_GUARD | PAGE_EXECUTE;
    for (const char *next = start; (size_t)(next - (const char *)start) < size;) {
        MEMORY_BASIC_INFORMATION region;
        if (!VirtualQuery(next, &region, sizeof region) || region.State != MEM_COMMIT ||
            (region.Protect & unreadable)) {
            return false;
        }
        next = (const char *)region.BaseAddress + region.RegionSize;
    }
    return true;
}

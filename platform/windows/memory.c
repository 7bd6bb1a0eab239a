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

bool memory_has_room(size_t size) {
    void *pages = VirtualAlloc(NULL, size, MEM_RESERVE, PAGE_NOACCESS);
    return pages && VirtualFree(pages, 0, MEM_RELEASE);
}

void *memory_resize(void *block, size_t old_size, size_t new_size) {
    (void)old_size;
    return realloc(block, new_size);
}

void *memory_allocate_cleared(size_t size) {
    return calloc(1, size);
}

void memory_free(void *block) {
    free(block);
}

void memory_trim(void) {
    _heapmin();
}

static const DWORD unreadable = PAGE_NOACCESS | PAGE_GUARD | PAGE_EXECUTE;

static bool lacks_protection(const void *start, size_t size, DWORD protection) {
    for (const char *next = start; (size_t)(next - (const char *)start) < size;) {
        MEMORY_BASIC_INFORMATION region;
        if (!VirtualQuery(next, &region, sizeof region) || region.State != MEM_COMMIT ||
            (region.Protect & protection)) {
            return false;
        }
        next = (const char *)region.BaseAddress + region.RegionSize;
    }
    return true;
}

bool memory_is_readable(const void *start, size_t size) {
    return lacks_protection(start, size, unreadable);
}

bool memory_is_writable(const void *start, size_t size) {
    return lacks_protection(start, size, unreadable | PAGE_READONLY | PAGE_EXECUTE_READ);
}

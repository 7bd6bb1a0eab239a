#include "platform/linux/code_pages.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    NEAREST_GAP = 1 << 20,
    FARTHEST_GAP = 1 << 30,
};

static size_t page_size(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

static unsigned char *map_writable(uintptr_t hint, size_t size) {
    void *pages =
        mmap((void *)hint, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

bool code_pages_is_in_reach(uintptr_t site, uintptr_t address) {
    intptr_t distance = (intptr_t)(address - site);
    return distance >= -FARTHEST_GAP && distance <= FARTHEST_GAP;
}

/* It goes below the object, since a program's heap grows above it. The gap grows slowly, because
 * earlier calls have taken the first places. */
uintptr_t code_pages_add(uintptr_t site, const void *code, size_t size) {
    for (uintptr_t gap = NEAREST_GAP; gap < FARTHEST_GAP && gap < site; gap += gap / 16) {
        unsigned char *page = map_writable(site - gap, page_size());
        if (!page) {
            return 0;
        }
        if (code_pages_is_in_reach(site, (uintptr_t)page)) {
            memcpy(page, code, size);
            if (mprotect(page, page_size(), PROT_READ | PROT_EXEC) == 0) {
                return (uintptr_t)page;
            }
            gap = FARTHEST_GAP;
        }
        munmap(page, page_size());
    }
    return 0;
}

bool code_pages_change(uintptr_t address, const void *code, size_t size) {
    uintptr_t start = address - address % page_size();
    size_t length = address + size - start > page_size() ? 2 * page_size() : page_size();
    unsigned char *copy = map_writable(0, length);
    if (!copy) {
        return false;
    }
    memcpy(copy, (const void *)start, length);
    memcpy(copy + (address - start), code, size);
    if (mprotect(copy, length, PROT_READ | PROT_EXEC) == 0 &&
        mremap(copy, length, length, MREMAP_MAYMOVE | MREMAP_FIXED, (void *)start) != MAP_FAILED) {
        return true;
    }
    munmap(copy, length);
    return false;
}

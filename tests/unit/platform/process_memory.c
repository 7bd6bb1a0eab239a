#include "platform/process_memory.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "test.h"

enum {
    PAGE_COUNT = 16,
    PAGES_IN_BUFFER = 4,
    OVERLAP = 256,
};

typedef struct Area {
    unsigned char *pages;
    size_t page_size;
    size_t freed; /* The page that goes once the first has been seen. */
    bool is_seen[PAGE_COUNT];
} Area;

static void visit(void *context, uint64_t address, const unsigned char *bytes, size_t size) {
    (void)bytes;
    Area *area = context;
    for (size_t index = 0; index < PAGE_COUNT; index++) {
        area->is_seen[index] |= (uintptr_t)area->pages + index * area->page_size - address < size;
    }
    if (area->is_seen[0]) {
        mprotect(area->pages + area->freed * area->page_size, area->page_size, PROT_NONE);
    }
}

TEST(a_page_that_goes_during_a_search_hides_no_other) {
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    size_t size = (PAGE_COUNT + PAGES_IN_BUFFER) * page_size;
    for (size_t freed = PAGES_IN_BUFFER; freed < PAGE_COUNT; freed++) {
        Area area = {.page_size = page_size, .freed = freed};
        area.pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        ck_assert(area.pages != MAP_FAILED);
        memset(area.pages, 1, size);
        HeapVisit heap = {visit, &area, area.pages + PAGE_COUNT * page_size,
                          PAGES_IN_BUFFER * page_size, OVERLAP};
        ck_assert_int_eq(process_visit_heap(PROCESS_SELF, &heap), 0);
        for (size_t index = 0; index < PAGE_COUNT; index++) {
            ck_assert_int_eq(area.is_seen[index], index != freed);
        }
        munmap(area.pages, size);
    }
}

#include "memory/pages.h"

/* A region is an eighth of the heap within these bounds: a small state stays small, and a large one
 * seldom calls the allocator. */
enum {
    REGION_FEWEST_PAGES = 4,
    REGION_MOST_PAGES = 128
};

typedef struct Region {
    struct Region *next;
    size_t page_count;
    size_t pages_touched; /* The others were never written, and take no physical memory. */
    size_t pages_in_use;
} Region;

/* lua_Alloc does not align to pages, so a region has one extra page of padding. */
static size_t region_size(size_t page_count) {
    return sizeof(Region) + (page_count + 1) * PAGE_SIZE;
}

static Page *region_page(Region *region, size_t index) {
    return page_of((char *)(region + 1) + (index + 1) * PAGE_SIZE);
}

static Region *region_add(Heap *heap) {
    size_t count = heap->page_count / 8;
    count = count < REGION_FEWEST_PAGES ? REGION_FEWEST_PAGES : count;
    count = count > REGION_MOST_PAGES ? REGION_MOST_PAGES : count;
    Region *region = heap->allocate(heap->allocator_context, NULL, 0, region_size(count));
    if (region) {
        *region = (Region){.next = heap->regions, .page_count = count};
        heap->regions = region;
        heap->page_count += count;
    }
    /* A heap that is growing fast will use it all, and one call is cheaper than its page faults. */
    if (region && count == REGION_MOST_PAGES) {
        memory_populate(region_page(region, 0), count * PAGE_SIZE);
    }
    return region;
}

static void region_free(Heap *heap, Region *region) {
    assert(region->pages_in_use == 0 && heap->free_page_count >= region->pages_touched);
    for (size_t index = 0; index < region->pages_touched; index++) {
        page_unlink(&heap->free_pages, region_page(region, index));
    }
    heap->free_page_count -= region->pages_touched;
    heap->page_count -= region->page_count;
    size_t size = region_size(region->page_count);
    ASAN_UNPOISON_MEMORY_REGION(region, size);
    heap->allocate(heap->allocator_context, region, size, 0);
}

static Page *page_touch_new(Heap *heap) {
    Region *region = heap->regions;
    if (!region || region->pages_touched == region->page_count) {
        region = region_add(heap);
    }
    if (!region) {
        return NULL;
    }
    Page *page = region_page(region, region->pages_touched++);
    *page = (Page){.region = region};
    return page;
}

static void page_format(Page *page, size_t cell_size) {
    assert(cell_size >= sizeof(Cell) && cell_size % sizeof(void *) == 0);
    ASAN_UNPOISON_MEMORY_REGION(page, PAGE_SIZE);
    page->cell_size = (uint16_t)cell_size;
    page->used = 0;
    Cell **link = &page->free;
    char *last = page_last_cell(page);
    for (char *place = page_first_cell(page); place <= last; place += cell_size) {
        Cell *cell = (Cell *)place;
        cell->header = (Object){.tag = TAG_NIL};
        cell_hide(cell, cell_size);
        *link = cell;
        link = &cell->next;
    }
    *link = NULL;
}

Page *page_take(Heap *heap, size_t cell_size) {
    Page *page = heap->free_pages;
    if (page) {
        page_unlink(&heap->free_pages, page);
        heap->free_page_count--;
    } else if (!(page = page_touch_new(heap))) {
        return NULL;
    }
    page->region->pages_in_use++;
    page_format(page, cell_size);
    return page;
}

void page_give_back(Heap *heap, Page *page) {
    assert(page->region->pages_in_use > 0);
    page->region->pages_in_use--;
    page_link(&heap->free_pages, page);
    heap->free_page_count++;
}

void pages_trim(Heap *heap, size_t spare_bytes) {
    Region **link = &heap->regions;
    while (*link && heap->free_page_count * PAGE_SIZE > spare_bytes) {
        Region *region = *link;
        if (region->pages_in_use == 0) {
            *link = region->next;
            region_free(heap, region);
        } else {
            link = &region->next;
        }
    }
}

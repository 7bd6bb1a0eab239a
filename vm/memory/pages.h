/* The supply of empty pages, drawn from lua_Alloc a region at a time. */
#ifndef MOONSTEP_MEMORY_PAGES_H
#define MOONSTEP_MEMORY_PAGES_H

#include "memory/heap_state.h"
#include "platform/memory.h"

/* A page whose cells are all on its free list, or NULL when the allocator has nothing. */
Page *page_take(Heap *heap, size_t cell_size);
void page_give_back(Heap *heap, Page *page);

/* Returns empty regions to the allocator, keeping about `spare_bytes` of free pages. */
void pages_trim(Heap *heap, size_t spare_bytes);

ALWAYS_INLINE Page *page_of(void *cell) {
    return (Page *)((char *)cell - (uintptr_t)cell % PAGE_SIZE);
}

ALWAYS_INLINE char *page_first_cell(Page *page) {
    return (char *)page + heap_aligned_size(sizeof *page);
}

/* No cell starts after this. */
ALWAYS_INLINE char *page_last_cell(Page *page) {
    return (char *)page + PAGE_SIZE - page->cell_size;
}

ALWAYS_INLINE void page_link(Page **list, Page *page) {
    page->previous = NULL;
    page->next = *list;
    if (*list) {
        (*list)->previous = page;
    }
    *list = page;
}

ALWAYS_INLINE void page_unlink(Page **list, Page *page) {
    assert(page->previous ? page->previous->next == page : *list == page);
    *(page->previous ? &page->previous->next : list) = page->next;
    if (page->next) {
        page->next->previous = page->previous;
    }
}

/* These two let AddressSanitizer see the use of a freed cell. */
ALWAYS_INLINE void cell_hide(Cell *cell, size_t size) {
    ASAN_POISON_MEMORY_REGION(cell + 1, size - sizeof(Cell));
}

ALWAYS_INLINE void cell_reveal(Cell *cell, size_t size) {
    ASAN_UNPOISON_MEMORY_REGION(cell, size);
}

#endif

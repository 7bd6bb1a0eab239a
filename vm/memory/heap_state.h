/* The layout of the heap: regions from lua_Alloc, cut into pages, cut into cells of one size. */
#ifndef MOONSTEP_MEMORY_HEAP_STATE_H
#define MOONSTEP_MEMORY_HEAP_STATE_H

#include "object/value.h"

enum {
    PAGE_SIZE = 4096, /* Also its alignment, so that a cell's address gives its page. */
    /* An object whose size is a multiple of this is aligned to it, if lua_Alloc's blocks are. */
    OBJECT_ALIGNMENT = 16,
    SIZE_CLASS_COUNT = 27,
#ifdef MOONSTEP_STRESS
    SMALL_LIMIT = 0, /* Every block meets the allocator, which a test can make fail. */
#else
    SMALL_LIMIT = 1024,
#endif
};

/* A free cell. Its header has the nil tag, which no object has. */
typedef struct Cell {
    Object header;
    struct Cell *next;
} Cell;

/* Invariants: all cells have `cell_size` bytes, and `free` links only cells of this page. A page of
 * blocks is in the heap's list for its size exactly while it has a free cell. */
typedef struct Page {
    struct Page *next;
    struct Page *previous; /* Only in the lists that a page can leave from the middle. */
    struct Region *region;
    Cell *free;
    uint16_t cell_size;
    uint16_t used; /* Only for pages of blocks. */
} Page;

/* Pages of objects are found by the sweep, so each is on exactly one of these lists. */
typedef struct ObjectClass {
    Cell *free;  /* The free cells of the page that was last taken. */
    Page *young; /* Allocated from since it was last swept. */
    Page *roomy; /* Swept, with free cells. */
    Page *full;  /* Swept, with none. */
    Page *unswept;
} ObjectClass;

/* In front of an object that has a block of its own: a thread, or one too large for a page. */
typedef struct LargeObject {
    struct LargeObject *next;
    size_t size;
    char padding[OBJECT_ALIGNMENT - LUA_EXTRASPACE];
    char extra_space[LUA_EXTRASPACE]; /* The API finds it just before a thread. */
} LargeObject;

static_assert(sizeof(LargeObject) % OBJECT_ALIGNMENT == 0, "a large object would be misaligned");

ALWAYS_INLINE size_t heap_aligned_size(size_t size) {
    return (size + OBJECT_ALIGNMENT - 1) & ~(size_t)(OBJECT_ALIGNMENT - 1);
}

typedef struct Heap {
    ptrdiff_t debt; /* Bytes in use beyond `allowance`. Collection is due when positive. */
    ptrdiff_t allowance;
    ObjectClass objects[SIZE_CLASS_COUNT];
    Page *blocks[SIZE_CLASS_COUNT]; /* Pages of blocks that have a free cell. */
    LargeObject *young_large;
    LargeObject *old_large;
    LargeObject *unswept_large;

    Page *free_pages;
    size_t free_page_count;
    size_t page_count;
    struct Region *regions;

    lua_Alloc allocate;
    void *allocator_context;
#ifdef MOONSTEP_STRESS
    bool collects_always;
#endif
} Heap;

#endif

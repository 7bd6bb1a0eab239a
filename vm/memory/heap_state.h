/* The layout of the heap: regions from lua_Alloc, cut into pages, cut into cells of one size.
 *
 * A page for each size would make a small state large. So what is of a size that is still rare,
 * like what is too large for a page, is *separate*: it comes straight from lua_Alloc.
 */
#ifndef MOONSTEP_MEMORY_HEAP_STATE_H
#define MOONSTEP_MEMORY_HEAP_STATE_H

#include "object/value.h"

enum {
    PAGE_SIZE = 4096, /* Also its alignment, so that a cell's address gives its page. */
    /* An object whose size is a multiple of this is aligned to it, if lua_Alloc's blocks are. */
    OBJECT_ALIGNMENT = 16,
    SIZE_CLASS_COUNT = 33,
    /* A size gets pages once this many bytes of it have been allocated. */
    COMMON_SIZE_BYTES = 4 * PAGE_SIZE,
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

/* In front of an object that is not in a page, as no thread is. */
typedef struct SeparateObject {
    struct SeparateObject *next;
    union {
        size_t size;                      /* With this header. Not for a thread. */
        char extra_space[LUA_EXTRASPACE]; /* The API finds it just before a thread. */
    };
} SeparateObject;

static_assert(sizeof(SeparateObject) == OBJECT_ALIGNMENT, "an object would be misaligned");

ALWAYS_INLINE size_t heap_aligned_size(size_t size) {
    return (size + OBJECT_ALIGNMENT - 1) & ~(size_t)(OBJECT_ALIGNMENT - 1);
}

typedef struct Heap {
    ptrdiff_t debt; /* Bytes in use beyond `allowance`. Collection is due when positive. */
    ptrdiff_t allowance;
    ObjectClass objects[SIZE_CLASS_COUNT];
    Page *blocks[SIZE_CLASS_COUNT];                   /* Pages of blocks that have a free cell. */
    uint16_t separate_object_bytes[SIZE_CLASS_COUNT]; /* These count up to COMMON_SIZE_BYTES. */
    uint16_t separate_block_bytes[SIZE_CLASS_COUNT];
    SeparateObject *young_separate;
    SeparateObject *old_separate;
    SeparateObject *unswept_separate;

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

#include "memory/heap.h"

#include <string.h>

#include "execute/error.h"
#include "memory/collector.h"
#include "memory/sweep.h"

#ifdef MOONSTEP_STRESS
void moonstep_stress_collect(lua_State *thread, bool always) {
    thread->global->heap.collects_always = always;
}
#endif

static void collect_under_stress(lua_State *thread) {
    (void)thread;
#ifdef MOONSTEP_STRESS
    if (thread->global->heap.collects_always) {
        collector_reclaim(thread, 0, 0);
    }
#endif
}

void *heap_call_allocator(lua_State *thread, void *block, size_t old_size, size_t new_size) {
    const Heap *heap = &thread->global->heap;
    for (int attempt = 0;; attempt++) {
        void *result = heap->allocate(heap->allocator_context, block, old_size, new_size);
        if (result || new_size == 0 || !collector_reclaim(thread, new_size, attempt)) {
            return result;
        }
    }
}

static void *reallocate(lua_State *thread, void *block, size_t old_size, size_t new_size) {
    Heap *heap = &thread->global->heap;
    collect_under_stress(thread);
    void *result = heap_call_allocator(thread, block, old_size, new_size);
    if (!result) {
        error_out_of_memory(thread);
    }
    heap->debt += (ptrdiff_t)(new_size - (block ? old_size : 0));
    return result;
}

void *heap_new_exact_block(lua_State *thread, size_t size) {
    assert(size > 0);
    return reallocate(thread, NULL, 0, size);
}

void heap_free_exact_block(Heap *heap, void *block, size_t size) {
    if (block) {
        heap->allocate(heap->allocator_context, block, size, 0);
        heap->debt -= (ptrdiff_t)size;
    }
}

Object *heap_new_separate_object(lua_State *thread, Tag tag, size_t size) {
    size += sizeof(SeparateObject);
    size_t type = tag <= TAG_THREAD ? (size_t)value_type(&(Value){.tag = tag}) : LUA_NUMTYPES;
    SeparateObject *separate = reallocate(thread, NULL, type, size);
    Global *global = thread->global;
    *separate = (SeparateObject){.next = global->heap.young_separate, .size = size};
    global->heap.young_separate = separate;
    *separate_object_body(separate) = (Object){.tag = tag, .marks = global->new_marks};
    return separate_object_body(separate);
}

static Page *find_object_page(Global *global, size_t size_class) {
    ObjectClass *objects = &global->heap.objects[size_class];
    /* Sweeping a page just before its use brings it into the cache only once. */
    while (!objects->roomy && objects->unswept) {
        sweep_next_page(global, objects, true);
    }
    Page *page = objects->roomy;
    if (!page) {
        return page_take(&global->heap, size_class_bytes(size_class));
    }
    objects->roomy = page->next;
    return page;
}

/* Counts an allocation, and says whether its size has become common enough for pages. */
static bool is_common(uint16_t *separate_bytes, size_t size_class) {
    if (separate_bytes[size_class] >= COMMON_SIZE_BYTES) {
        return true;
    }
    separate_bytes[size_class] += (uint16_t)size_class_bytes(size_class);
    return false;
}

Object *heap_new_object_slowly(lua_State *thread, Tag tag, size_t size) {
    Global *global = thread->global;
    size_t size_class = size_class_of(size);
    bool wants_page =
        size <= SMALL_LIMIT && is_common(global->heap.separate_object_bytes, size_class);
    Page *page = wants_page ? find_object_page(global, size_class) : NULL;
    if (!page) {
        return heap_new_separate_object(thread, tag, size);
    }
    ObjectClass *objects = &global->heap.objects[size_class];
    page->next = objects->young;
    objects->young = page;
    assert(page->free && page->cell_size == size_class_bytes(size_class));
    return heap_take_cell(global, page->free, tag, size);
}

/* A small block's address tells where it came from: one in a page is aligned to OBJECT_ALIGNMENT,
 * and a separate one lies halfway between. The byte before that one says how far it was moved. */
static bool is_separate_block(const void *block) {
    return (uintptr_t)block % OBJECT_ALIGNMENT != 0;
}

static NEVER_INLINE void *new_separate_block(Heap *heap, size_t size) {
    char *start = heap->allocate(heap->allocator_context, NULL, 0, size + OBJECT_ALIGNMENT);
    if (!start) {
        return NULL;
    }
    heap->debt += (ptrdiff_t)(size + OBJECT_ALIGNMENT);
    size_t offset = OBJECT_ALIGNMENT - ((uintptr_t)start + OBJECT_ALIGNMENT / 2) % OBJECT_ALIGNMENT;
    start[offset - 1] = (char)offset;
    return start + offset;
}

static NEVER_INLINE void free_separate_block(Heap *heap, char *block, size_t size) {
    heap->allocate(heap->allocator_context, block - block[-1], size + OBJECT_ALIGNMENT, 0);
    heap->debt -= (ptrdiff_t)(size + OBJECT_ALIGNMENT);
}

static size_t block_size_class(size_t size) {
    return size_class_of(heap_aligned_size(size));
}

static void *take_small_block(Heap *heap, size_t size) {
    size_t size_class = block_size_class(size);
    Page **pages = &heap->blocks[size_class];
    Page *page = *pages;
    if (UNLIKELY(!page)) {
        if (!is_common(heap->separate_block_bytes, size_class) ||
            !(page = page_take(heap, size_class_bytes(size_class)))) {
            return new_separate_block(heap, size);
        }
        page_link(pages, page);
    }
    Cell *cell = page->free;
    assert(cell && page_of(cell) == page && size <= page->cell_size);
    page->free = cell->next;
    page->used++;
    if (UNLIKELY(!page->free)) {
        page_unlink(pages, page);
    }
    heap->debt += page->cell_size;
    cell_reveal(cell, size);
    return cell;
}

static void free_small_block(Heap *heap, Cell *cell) {
    Page *page = page_of(cell);
    assert(page->used > 0 && ((char *)cell - page_first_cell(page)) % page->cell_size == 0);
    Page **pages = &heap->blocks[size_class_of(page->cell_size)];
    if (UNLIKELY(!page->free)) {
        page_link(pages, page);
    }
    cell->next = page->free;
    page->free = cell;
    cell_hide(cell, page->cell_size);
    heap->debt -= page->cell_size;
    /* The last page of a size stays, or one block could take and return it for ever. */
    if (UNLIKELY(--page->used == 0) && (page->next || page->previous)) {
        page_unlink(pages, page);
        page_give_back(heap, page);
    }
}

void *heap_try_new_block(Heap *heap, size_t size) {
    if (size == 0) {
        return NULL;
    }
    if (size <= SMALL_LIMIT) {
        return take_small_block(heap, size);
    }
    void *block = heap->allocate(heap->allocator_context, NULL, 0, size);
    heap->debt += block ? (ptrdiff_t)size : 0;
    return block;
}

void *heap_new_block_or_null(lua_State *thread, size_t size) {
    collect_under_stress(thread);
    void *block = heap_try_new_block(&thread->global->heap, size);
    for (int attempt = 0; UNLIKELY(!block) && size > 0 && collector_reclaim(thread, size, attempt);
         attempt++) {
        block = heap_try_new_block(&thread->global->heap, size);
    }
    return block;
}

void *heap_new_block(lua_State *thread, size_t size) {
    void *block = heap_new_block_or_null(thread, size);
    if (UNLIKELY(!block) && size > 0) {
        error_out_of_memory(thread);
    }
    return block;
}

void heap_free_block(Heap *heap, void *block, size_t size) {
    if (!block) {
        return;
    }
    assert(size > 0 && size <= heap_bytes(heap));
    if (size > SMALL_LIMIT) {
        heap_free_exact_block(heap, block, size);
    } else if (UNLIKELY(is_separate_block(block))) {
        free_separate_block(heap, block, size);
    } else {
        assert(size_class_bytes(block_size_class(size)) == page_of(block)->cell_size);
        free_small_block(heap, block);
    }
}

void *heap_resize_block(lua_State *thread, void *block, size_t old_size, size_t new_size) {
    if (old_size > SMALL_LIMIT && new_size > SMALL_LIMIT) {
        return reallocate(thread, block, old_size, new_size);
    }
    void *moved = heap_new_block(thread, new_size);
    if (block && moved) {
        memcpy(moved, block, old_size < new_size ? old_size : new_size);
    }
    heap_free_block(&thread->global->heap, block, old_size);
    return moved;
}

static void visit_pages(Page *page, ObjectVisitor *visit, void *context) {
    for (; page; page = page->next) {
        char *last = page_last_cell(page);
        for (char *cell = page_first_cell(page); cell <= last; cell += page->cell_size) {
            if (((Object *)cell)->tag != TAG_NIL) {
                visit(context, (Object *)cell, page->cell_size);
            }
        }
    }
}

void heap_each_object(Heap *heap, ObjectVisitor *visit, void *context) {
    for (int size_class = 0; size_class < SIZE_CLASS_COUNT; size_class++) {
        ObjectClass *objects = &heap->objects[size_class];
        visit_pages(objects->young, visit, context);
        visit_pages(objects->roomy, visit, context);
        visit_pages(objects->full, visit, context);
        visit_pages(objects->unswept, visit, context);
    }
    SeparateObject *lists[] = {heap->young_separate, heap->old_separate, heap->unswept_separate};
    for (size_t index = 0; index < sizeof lists / sizeof lists[0]; index++) {
        for (SeparateObject *separate = lists[index]; separate; separate = separate->next) {
            visit(context, separate_object_body(separate), separate_object_size(separate));
        }
    }
}

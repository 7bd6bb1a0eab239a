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

Object *heap_new_large_object(lua_State *thread, Tag tag, size_t size) {
    size += sizeof(LargeObject);
    size_t type = tag <= TAG_THREAD ? (size_t)value_type(&(Value){.tag = tag}) : LUA_NUMTYPES;
    LargeObject *large = reallocate(thread, NULL, type, size);
    Global *global = thread->global;
    *large = (LargeObject){.next = global->heap.young_large, .size = size};
    global->heap.young_large = large;
    *large_object_body(large) = (Object){.tag = tag, .marks = global->new_marks};
    return large_object_body(large);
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

Cell *heap_refill_objects(lua_State *thread, size_t size_class) {
    Global *global = thread->global;
    Page *page = find_object_page(global, size_class);
    for (int attempt = 0; !page && collector_reclaim(thread, PAGE_SIZE, attempt); attempt++) {
        page = find_object_page(global, size_class);
    }
    if (!page) {
        error_out_of_memory(thread);
    }
    ObjectClass *objects = &global->heap.objects[size_class];
    page->next = objects->young;
    objects->young = page;
    assert(page->free && page->cell_size == size_class_bytes(size_class));
    return page->free;
}

static void *take_small_block(Heap *heap, size_t size) {
    size_t size_class = size_class_of(size);
    Page **pages = &heap->blocks[size_class];
    Page *page = *pages;
    if (UNLIKELY(!page)) {
        page = page_take(heap, size_class_bytes(size_class));
        if (!page) {
            return NULL;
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
    assert(size > SMALL_LIMIT ||
           size_class_bytes(size_class_of(size)) == page_of(block)->cell_size);
    if (size <= SMALL_LIMIT) {
        free_small_block(heap, block);
    } else {
        heap->allocate(heap->allocator_context, block, size, 0);
        heap->debt -= (ptrdiff_t)size;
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
    LargeObject *lists[] = {heap->young_large, heap->old_large, heap->unswept_large};
    for (size_t index = 0; index < sizeof lists / sizeof lists[0]; index++) {
        for (LargeObject *large = lists[index]; large; large = large->next) {
            visit(context, large_object_body(large), large->size);
        }
    }
}

/* Allocation. Objects are freed by the sweep; blocks, such as a table's parts, by their owner.
 *
 * When the allocator fails, an allocation collects garbage, gives up the history, and tries again
 * before it raises a memory error. So everything in use must be reachable whenever anything is
 * allocated. That emergency collection moves no stack and runs no finalizer.
 */
#ifndef MOONSTEP_MEMORY_HEAP_H
#define MOONSTEP_MEMORY_HEAP_H

#include "memory/pages.h"
#include "object/state.h"

/* Sizes go up by 8 bytes to 128, by 32 to 256, and by 64 to 1024. */
ALWAYS_INLINE size_t size_class_of(size_t size) {
    if (size <= 128) {
        return size <= sizeof(Cell) ? 2 : (size + 7) / 8;
    }
    return size <= 256 ? 12 + (size + 31) / 32 : 16 + (size + 63) / 64;
}

ALWAYS_INLINE size_t size_class_bytes(size_t size_class) {
    if (size_class <= 16) {
        return size_class * 8;
    }
    return size_class <= 20 ? (size_class - 12) * 32 : (size_class - 16) * 64;
}

ALWAYS_INLINE size_t heap_bytes(const Heap *heap) {
    return (size_t)(heap->allowance + heap->debt);
}

/* Makes collection due after `bytes` more have been allocated. */
ALWAYS_INLINE void heap_allow(Heap *heap, ptrdiff_t bytes) {
    heap->allowance = (ptrdiff_t)heap_bytes(heap) + bytes;
    heap->debt = -bytes;
}

Object *heap_new_separate_object(lua_State *thread, Tag tag, size_t size);
Object *heap_new_object_slowly(lua_State *thread, Tag tag, size_t size);

ALWAYS_INLINE Object *heap_take_cell(Global *global, Cell *cell, Tag tag, size_t size) {
    size_t size_class = size_class_of(size);
    global->heap.objects[size_class].free = cell->next;
    global->heap.debt += (ptrdiff_t)size_class_bytes(size_class);
    assert(cell->header.tag == TAG_NIL && page_of(cell)->cell_size >= size);
    cell_reveal(cell, size);
    cell->header = (Object){.tag = tag, .marks = global->new_marks};
    return &cell->header;
}

ALWAYS_INLINE void *heap_new_object(lua_State *thread, Tag tag, size_t size) {
    Global *global = thread->global;
    Cell *cell =
        LIKELY(size <= SMALL_LIMIT) ? global->heap.objects[size_class_of(size)].free : NULL;
    return LIKELY(cell) ? heap_take_cell(global, cell, tag, size)
                        : heap_new_object_slowly(thread, tag, size);
}

/* A size of 0 stands for no block, and its address is NULL. */
void *heap_new_block(lua_State *thread, size_t size);
void *heap_resize_block(lua_State *thread, void *block, size_t old_size, size_t new_size);
void heap_free_block(Heap *heap, void *block, size_t size);

/* For a block that lives long and may have any size, so that a page would only waste room. */
void *heap_new_exact_block(lua_State *thread, size_t size);
void heap_free_exact_block(Heap *heap, void *block, size_t size);

/* All of a large new block is about to be written, so one call is cheaper than its page faults. */
ALWAYS_INLINE void heap_expect_writes(void *start, size_t size) {
    memory_populate(page_of(start), size);
}

/* Calls lua_Alloc for scratch memory that the collector does not count. It reclaims what it can
 * before it gives NULL. */
void *heap_call_allocator(lua_State *thread, void *block, size_t old_size, size_t new_size);

/* Gives NULL instead of collecting or raising an error. */
void *heap_try_new_block(Heap *heap, size_t size);

/* Gives NULL instead of raising an error. */
void *heap_new_block_or_null(lua_State *thread, size_t size);

ALWAYS_INLINE Object *separate_object_body(SeparateObject *separate) {
    return (Object *)(separate + 1);
}

ALWAYS_INLINE size_t separate_object_size(SeparateObject *separate) {
    bool is_thread = separate_object_body(separate)->tag == TAG_THREAD;
    return is_thread ? sizeof *separate + sizeof(lua_State) : separate->size;
}

/* Visits every object, including those that are dead and not yet swept. */
typedef void ObjectVisitor(void *context, Object *object, size_t size);
void heap_each_object(Heap *heap, ObjectVisitor *visit, void *context);

#ifdef MOONSTEP_STRESS
/* Makes every allocation start with an emergency collection. */
void moonstep_stress_collect(lua_State *thread, bool always);
#endif

#endif

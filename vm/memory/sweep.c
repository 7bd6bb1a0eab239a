#include "memory/sweep.h"

#include "history/journal.h"
#include "memory/collector.h"
#include "memory/heap.h"
#include "object/prototype.h"
#include "object/string.h"
#include "object/table.h"

/* Frees what the object owns outside its own cell. */
ALWAYS_INLINE void release_object(Global *global, Object *object) {
    if (object->tag == TAG_TABLE) {
        table_release(&global->heap, (Table *)object);
    } else if (object->tag == TAG_SHORT_STRING) {
        string_forget(global, (String *)object);
    } else if (UNLIKELY(object->tag == TAG_PROTOTYPE)) {
        prototype_release(global, (Prototype *)object);
    } else if (UNLIKELY(object->tag == TAG_THREAD)) {
        thread_release(global, (lua_State *)object);
    }
}

static size_t owned_bytes(const Object *object) {
    if (object->tag == TAG_TABLE) {
        const Table *table = (const Table *)object;
        return (table->owns & TABLE_OWNS_ARRAY ? table_array_bytes(table->array_size) : 0) +
               (table->owns & TABLE_OWNS_NODES ? table_node_count(table) * sizeof(TableNode) : 0);
    }
    if (object->tag == TAG_THREAD) {
        const lua_State *thread = (const lua_State *)object;
        return (size_t)(thread->stack_limit - thread->stack) * sizeof(Value);
    }
    return object->tag == TAG_PROTOTYPE ? ((const Prototype *)object)->block_size : 0;
}

/* Accounts for a dead object, and says whether it stays for the history. */
static NEVER_INLINE bool is_retained(Global *global, Object *object, size_t size) {
    Collector *collector = &global->collector;
    if ((object->marks & MARK_GHOST) && !collector->sweeping_whole_heap) {
        return true;
    }
    size += owned_bytes(object);
    if ((object->marks & (MARK_PRIVATE | MARK_GHOST)) == MARK_PRIVATE) {
        collector->debugger_bytes -=
            size < collector->debugger_bytes ? size : collector->debugger_bytes;
    }
    if (!global->journal.recording || !journal_keeps_ghost(global, object, size)) {
        return false;
    }
    object_whiten(global, object);
    collector->ghost_bytes += size;
    collector->live_bytes -= size;
    return true;
}

/* In the generational mode survivors keep their color, which makes them old. */
static bool sweep_whitens(const Collector *collector) {
    return !collector->generational || collector->in_emergency;
}

/* Rebuilds the page's free list in address order, and says whether anything survived. */
static bool sweep_cells(Global *global, Page *page) {
    size_t size = page->cell_size;
    uint8_t white = global->new_marks & MARK_WHITE;
    uint8_t dead = white ^ MARK_WHITE;
    bool whitens = sweep_whitens(&global->collector);
    uint8_t special_marks = global->journal.recording ? dead : MARK_GHOST | MARK_PRIVATE;
    bool any_survivor = false;
    ptrdiff_t freed = 0;
    Cell **link = &page->free;
    char *last = page_last_cell(page);
    for (char *place = page_first_cell(page); place <= last; place += size) {
        Cell *cell = (Cell *)place;
        if (cell->header.marks & dead) {
            if (UNLIKELY(cell->header.marks & special_marks) &&
                is_retained(global, &cell->header, size)) {
                any_survivor = true;
                continue;
            }
            release_object(global, &cell->header);
            cell->header = (Object){.tag = TAG_NIL};
            cell_hide(cell, size);
            freed += (ptrdiff_t)size;
        } else if (cell->header.tag != TAG_NIL) {
            if (whitens) {
                cell->header.marks = (cell->header.marks & ~MARK_COLOR) | white;
            }
            any_survivor = true;
            continue;
        }
        *link = cell;
        link = &cell->next;
    }
    *link = NULL;
    global->heap.debt -= freed;
    return any_survivor;
}

/* The debt stays as it was, so that freed bytes do not put off the rest of the cycle. */
static void account_for_sweep(Global *global, ptrdiff_t debt_before) {
    ptrdiff_t freed = debt_before - global->heap.debt;
    assert(freed >= 0);
    global->collector.live_bytes -= (size_t)freed;
    global->collector.charge_start -= (size_t)freed;
    global->heap.allowance -= freed;
    global->heap.debt = debt_before;
}

void sweep_next_page(Global *global, ObjectClass *objects, bool needed) {
    ptrdiff_t debt = global->heap.debt;
    Page *page = objects->unswept;
    assert(page && page->cell_size >= sizeof(Cell));
    objects->unswept = page->next;
    if (sweep_cells(global, page) || needed) {
        Page **list = page->free ? &objects->roomy : &objects->full;
        page->next = *list;
        *list = page;
    } else {
        page_give_back(&global->heap, page);
    }
    account_for_sweep(global, debt);
}

static void sweep_next_separate(Global *global) {
    Heap *heap = &global->heap;
    SeparateObject *separate = heap->unswept_separate;
    Object *object = separate_object_body(separate);
    size_t size = separate_object_size(separate);
    heap->unswept_separate = separate->next;
    if (object_is_dead(global, object) && !is_retained(global, object, size)) {
        ptrdiff_t debt = heap->debt;
        release_object(global, object);
        heap->debt -= (ptrdiff_t)size;
        heap->allocate(heap->allocator_context, separate, size, 0);
        account_for_sweep(global, debt);
        return;
    }
    if (sweep_whitens(&global->collector)) {
        object_whiten(global, object);
    }
    separate->next = heap->old_separate;
    heap->old_separate = separate;
}

static void queue_pages(ObjectClass *objects, Page **list) {
    while (*list) {
        Page *page = *list;
        *list = page->next;
        page->next = objects->unswept;
        objects->unswept = page;
    }
}

static void queue_separate(Heap *heap, SeparateObject **list) {
    SeparateObject **end = &heap->unswept_separate;
    while (*end) {
        end = &(*end)->next;
    }
    *end = *list;
    *list = NULL;
}

void sweep_begin(Global *global, bool whole_heap) {
    Heap *heap = &global->heap;
    for (int size_class = 0; size_class < SIZE_CLASS_COUNT; size_class++) {
        ObjectClass *objects = &heap->objects[size_class];
        assert(!objects->unswept || global->collector.closing);
        objects->free = NULL;
        queue_pages(objects, &objects->young);
        if (whole_heap) {
            queue_pages(objects, &objects->roomy);
            queue_pages(objects, &objects->full);
        }
    }
    queue_separate(heap, &heap->young_separate);
    if (whole_heap) {
        queue_separate(heap, &heap->old_separate);
    }
    Collector *collector = &global->collector;
    collector->sweep_class = 0;
    collector->sweeping_whole_heap = whole_heap;
    collector->ghost_bytes = whole_heap ? 0 : collector->ghost_bytes;
    collector->live_bytes = collector_bytes(global);
    if (global->journal.recording) {
        journal_begin_sweep(global, whole_heap);
    }
}

bool sweep_some(Global *global, size_t budget) {
    enum {
        SEPARATE_OBJECT_COST = 256
    };
    Collector *collector = &global->collector;
    size_t work = 0;
    while (work < budget && collector->sweep_class < SIZE_CLASS_COUNT) {
        ObjectClass *objects = &global->heap.objects[collector->sweep_class];
        if (objects->unswept) {
            sweep_next_page(global, objects, false);
            work += PAGE_SIZE;
        } else {
            collector->sweep_class++;
        }
    }
    for (; work < budget && global->heap.unswept_separate; work += SEPARATE_OBJECT_COST) {
        sweep_next_separate(global);
    }
    return collector->sweep_class == SIZE_CLASS_COUNT && !global->heap.unswept_separate;
}

static void count_if_private(void *context, Object *object, size_t size) {
    if ((object->marks & (MARK_PRIVATE | MARK_GHOST)) == MARK_PRIVATE) {
        *(size_t *)context += size + owned_bytes(object);
    }
}

void sweep_recount_debugger_bytes(Global *global) {
    Collector *collector = &global->collector;
    if (collector->debugger_bytes > 0 || global->probe.busy) {
        collector->debugger_bytes = 0;
        heap_each_object(&global->heap, count_if_private, &collector->debugger_bytes);
        collector_begin_charge(global);
    }
}

static void mark_dead(void *context, Object *object, size_t size) {
    (void)size;
    const Global *global = context;
    object->marks = MARK_WHITE & ~global->new_marks;
}

void sweep_everything(Global *global) {
    Heap *heap = &global->heap;
    heap_each_object(heap, mark_dead, global);
    sweep_begin(global, true);
    sweep_some(global, SIZE_MAX);
    for (int size_class = 0; size_class < SIZE_CLASS_COUNT; size_class++) {
        Page *page = heap->blocks[size_class];
        if (page) {
            assert(page->used == 0 && !page->next);
            page_give_back(heap, page);
        }
    }
    pages_trim(heap, 0);
}

/* Each block has room for a power of two, and follows a header that says which. Pages that are
 * never touched cost nothing. */
#include "platform/linux/copy_arena.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

enum {
    SMALLEST_CLASS = 4,
    CLASS_COUNT = 8 * sizeof(size_t) - 2,
    FIRST_REGION_SIZE = 4 << 20,
};

typedef struct BlockHeader {
    _Alignas(max_align_t) struct BlockHeader *next_free;
    int size_class;
} BlockHeader;

static struct {
    void (*give_up)(void *context);
    void *context;
    BlockHeader *free_blocks[CLASS_COUNT];
    struct {
        char *start;
        size_t size;
    } regions[CLASS_COUNT]; /* Each is at least twice as large as the one before. */
    int region_count;
    char *next;
    size_t room;
} arena;

void copy_arena_begin(void (*give_up)(void *context), void *context) {
    arena.give_up = give_up;
    arena.context = context;
}

bool copy_arena_is_in_use(void) {
    return arena.give_up != NULL;
}

static void add_region(size_t least) {
    int count = arena.region_count;
    size_t size = count > 0 ? 2 * arena.regions[count - 1].size : FIRST_REGION_SIZE;
    size = size > least ? size : least;
    char *start = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) {
        arena.give_up(arena.context);
    }
    arena.next = arena.regions[count].start = start;
    arena.room = arena.regions[count].size = size;
    arena.region_count++;
}

static void *allocate(size_t size) {
    int size_class = SMALLEST_CLASS;
    while ((size_t)1 << size_class < size) {
        if (++size_class == CLASS_COUNT) {
            arena.give_up(arena.context);
        }
    }
    BlockHeader *header = arena.free_blocks[size_class];
    if (header) {
        arena.free_blocks[size_class] = header->next_free;
        return header + 1;
    }
    size_t needed = sizeof *header + ((size_t)1 << size_class);
    if (needed > arena.room) {
        add_region(needed);
    }
    header = (BlockHeader *)arena.next;
    header->size_class = size_class;
    arena.next += needed;
    arena.room -= needed;
    return header + 1;
}

void copy_arena_free(void *block) {
    for (int index = 0; index < arena.region_count; index++) {
        if ((uintptr_t)block - (uintptr_t)arena.regions[index].start < arena.regions[index].size) {
            BlockHeader *header = (BlockHeader *)block - 1;
            header->next_free = arena.free_blocks[header->size_class];
            arena.free_blocks[header->size_class] = header;
        }
    }
}

void *copy_arena_resize(void *block, size_t old_size, size_t new_size) {
    void *moved = allocate(new_size);
    if (block) {
        memcpy(moved, block, old_size < new_size ? old_size : new_size);
        copy_arena_free(block);
    }
    return moved;
}

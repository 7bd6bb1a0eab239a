#include "bytecode/arena.h"

#include <stdint.h>
#include <string.h>

enum {
    ALIGNMENT = 8,
    SHARED_BLOCK_SIZE = 16 * ARENA_SMALL_PIECE,
};

/* The header of a block. Its memory follows. */
typedef struct ArenaBlock {
    _Alignas(ALIGNMENT) struct ArenaBlock *next;
    struct ArenaBlock *previous;
    size_t size; /* With the header. */
} ArenaBlock;

static ArenaBlock **link_to(Arena *arena, const ArenaBlock *block) {
    return block->previous ? &block->previous->next : &arena->blocks;
}

/* Resizes a block, or makes one from NULL, and gives its memory. */
static void *resize_block(Arena *arena, ArenaBlock *old, size_t size) {
    if (size > SIZE_MAX - sizeof(ArenaBlock))
        return NULL;
    size += sizeof(ArenaBlock);
    ArenaBlock *block = arena->allocate(arena->context, old, old ? old->size : 0, size);
    if (!block)
        return NULL;
    if (!old)
        *block = (ArenaBlock){.next = arena->blocks};
    block->size = size;
    *link_to(arena, block) = block;
    if (block->next)
        block->next->previous = block;
    return block + 1;
}

static void free_block(Arena *arena, ArenaBlock *block) {
    *link_to(arena, block) = block->next;
    if (block->next)
        block->next->previous = block->previous;
    arena->allocate(arena->context, block, block->size, 0);
}

void *arena_allocate(Arena *arena, size_t size) {
    if (size > ARENA_SMALL_PIECE)
        return resize_block(arena, NULL, size);
    size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (size >= arena->unused_size) {
        char *memory = resize_block(arena, NULL, SHARED_BLOCK_SIZE);
        if (!memory)
            return NULL;
        arena->unused = memory;
        arena->unused_size = SHARED_BLOCK_SIZE;
    }
    void *piece = arena->unused;
    arena->unused += size;
    arena->unused_size -= size;
    return piece;
}

void *arena_resize(Arena *arena, void *piece, size_t old_size, size_t new_size) {
    if (old_size > ARENA_SMALL_PIECE && new_size > ARENA_SMALL_PIECE)
        return resize_block(arena, (ArenaBlock *)piece - 1, new_size);
    void *moved = arena_allocate(arena, new_size);
    if (moved && piece) {
        memcpy(moved, piece, old_size < new_size ? old_size : new_size);
        arena_free(arena, piece, old_size);
    }
    return moved;
}

void arena_free(Arena *arena, void *piece, size_t size) {
    if (size > ARENA_SMALL_PIECE)
        free_block(arena, (ArenaBlock *)piece - 1);
}

void arena_release(Arena *arena) {
    while (arena->blocks)
        free_block(arena, arena->blocks);
    arena->unused = NULL;
    arena->unused_size = 0;
}

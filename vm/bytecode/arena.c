#include "bytecode/arena.h"

#include <stdint.h>
#include <string.h>

enum {
    ALIGNMENT = 8,
    /* Shared blocks grow in steps to the largest, so that a short chunk needs little. */
    SHARED_BLOCK_STEP = 2 * ARENA_SMALL_PIECE,
    LARGEST_SHARED_BLOCK = 16 * ARENA_SMALL_PIECE,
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
    if (size > SIZE_MAX - sizeof(ArenaBlock)) {
        return NULL;
    }
    size += sizeof(ArenaBlock);
    ArenaBlock *block = arena->allocate(arena->context, old, old ? old->size : 0, size);
    if (!block) {
        return NULL;
    }
    if (!old) {
        *block = (ArenaBlock){.next = arena->blocks};
    }
    block->size = size;
    *link_to(arena, block) = block;
    if (block->next) {
        block->next->previous = block;
    }
    return block + 1;
}

static void free_block(Arena *arena, ArenaBlock *block) {
    *link_to(arena, block) = block->next;
    if (block->next) {
        block->next->previous = block->previous;
    }
    arena->allocate(arena->context, block, block->size, 0);
}

void *arena_allocate(Arena *arena, size_t size) {
    if (size > ARENA_SMALL_PIECE) {
        return resize_block(arena, NULL, size);
    }
    size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (size >= arena->unused_size) {
        arena->shared_size += arena->shared_size < LARGEST_SHARED_BLOCK ? SHARED_BLOCK_STEP : 0;
        char *memory = resize_block(arena, NULL, arena->shared_size);
        if (!memory) {
            return NULL;
        }
        arena->unused = memory;
        arena->unused_size = arena->shared_size;
    }
    void *piece = arena->unused;
    arena->unused += size;
    arena->unused_size -= size;
    return piece;
}

void *arena_resize(Arena *arena, void *piece, size_t old_size, size_t new_size) {
    if (old_size > ARENA_SMALL_PIECE && new_size > ARENA_SMALL_PIECE) {
        return resize_block(arena, (ArenaBlock *)piece - 1, new_size);
    }
    void *moved = arena_allocate(arena, new_size);
    if (moved && piece) {
        memcpy(moved, piece, old_size < new_size ? old_size : new_size);
        arena_free(arena, piece, old_size);
    }
    return moved;
}

void arena_free(Arena *arena, void *piece, size_t size) {
    if (size > ARENA_SMALL_PIECE) {
        arena_free_block(arena, piece);
    }
}

void *arena_allocate_block(Arena *arena, size_t size) {
    return resize_block(arena, NULL, size);
}

void arena_free_block(Arena *arena, void *block) {
    free_block(arena, (ArenaBlock *)block - 1);
}

void arena_release(Arena *arena) {
    while (arena->blocks) {
        free_block(arena, arena->blocks);
    }
    arena->unused = NULL;
    arena->unused_size = arena->shared_size = 0;
}

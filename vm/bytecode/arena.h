/* An arena: memory that is handed out piece by piece and released in one call.
 *
 * It owns everything that loading a chunk allocates, so that a load may be abandoned at any point.
 * One thread uses it at a time.
 */
#ifndef MOONSTEP_BYTECODE_ARENA_H
#define MOONSTEP_BYTECODE_ARENA_H

#include <stddef.h>

/* The contract of lua_Alloc: a new size of 0 frees, and NULL is failure. It must not jump away. */
typedef void *ArenaAllocator(void *context, void *block, size_t old_size, size_t new_size);

/* Start one as (Arena){.allocate = ..., .context = ...}. */
typedef struct Arena {
    ArenaAllocator *allocate;
    void *context;
    struct ArenaBlock *blocks;
    char *unused; /* The rest of the block that small pieces are cut from. */
    size_t unused_size;
    size_t shared_size; /* The whole size of that block. */
} Arena;

/* A piece above this size has a block of its own, which arena_resize really resizes or frees. */
enum {
    ARENA_SMALL_PIECE = 1024
};

/* Uninitialised memory, aligned for pointers and 64-bit numbers, or NULL. */
void *arena_allocate(Arena *arena, size_t size);

/* Like realloc. On failure it gives NULL and leaves the piece as it was. */
void *arena_resize(Arena *arena, void *piece, size_t old_size, size_t new_size);

/* Gives a piece back early. */
void arena_free(Arena *arena, void *piece, size_t size);

/* A piece that has a block of its own, however small it is. */
void *arena_allocate_block(Arena *arena, size_t size);
void arena_free_block(Arena *arena, void *block);

/* Frees everything. The arena can then be used again. */
void arena_release(Arena *arena);

#endif

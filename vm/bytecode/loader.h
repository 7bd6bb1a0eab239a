/* What the compiler and the binary reader share: failing out of a load, growing arrays, and one
 * copy of each string. A loader belongs to one load, on one thread. */
#ifndef MOONSTEP_BYTECODE_LOADER_H
#define MOONSTEP_BYTECODE_LOADER_H

#include <setjmp.h>
#include <stdarg.h>

#include "bytecode/image.h"
#include "number/bytes.h"

#define VECTOR(Item)  \
    struct {          \
        Item *items;  \
        int count;    \
        int capacity; \
    }

#define VECTOR_ITEM_SIZE(vector) sizeof(__typeof__(*(vector).items))

/* Makes room for `extra` more items, which may move them all. */
#define VECTOR_RESERVE(loader, vector, extra)                                 \
    ((size_t)(extra) <= (size_t)((vector).capacity - (vector).count)          \
         ? (void)0                                                            \
         : (void)((vector).items =                                            \
                      loader_grow(loader, (vector).items, &(vector).capacity, \
                                  (size_t)(vector).count + (extra), VECTOR_ITEM_SIZE(vector))))

/* Appends an item, and gives its address. */
#define VECTOR_ADD(loader, vector) \
    (VECTOR_RESERVE(loader, vector, 1), &(vector).items[(vector).count++])

/* Gives the items in memory of their own, just large enough, and leaves the vector empty. */
#define VECTOR_DETACH(loader, vector)                                           \
    loader_detach(loader, &(vector).items, &(vector).count, &(vector).capacity, \
                  VECTOR_ITEM_SIZE(vector))

/* How much of the loader's `room` that takes. */
#define VECTOR_ROOM(vector) loader_room_for((size_t)(vector).count *VECTOR_ITEM_SIZE(vector))

#define VECTOR_FREE(loader, vector) \
    arena_free((loader)->arena, (vector).items, (size_t)(vector).capacity *VECTOR_ITEM_SIZE(vector))

/* One slot of an open-addressed table that finds items of a vector by their hash. */
typedef struct HashSlot {
    uint32_t hash;
    int item; /* The index plus one; 0 in a free slot. */
} HashSlot;

typedef struct HashIndex {
    HashSlot *slots;
    uint32_t size; /* 0 or a power of two. */
} HashIndex;

/* Start one as (Loader){.arena = ...}. */
typedef struct Loader {
    Arena *arena;
    LoadResult result;
    jmp_buf *escape;
    char *room; /* If set, where the items of small vectors are detached to. */
    VECTOR(ImageString *) strings;
    HashIndex string_index;
} Loader;

/* Runs `load`, which may fail at any point through the functions below. */
LoadResult loader_run(Loader *loader, FunctionImage *(*load)(void *context), void *context);

__attribute__((format(printf, 3, 4))) _Noreturn void loader_fail(Loader *loader, LoadStatus status,
                                                                 const char *format, ...);

__attribute__((format(printf, 2, 3))) const char *loader_format(Loader *loader, const char *format,
                                                                ...);
const char *loader_format_list(Loader *loader, const char *format, va_list arguments);

void *loader_allocate(Loader *loader, size_t size);
void *loader_allocate_block(Loader *loader, size_t size);
void *loader_grow(Loader *loader, void *items, int *capacity, size_t needed, size_t item_size);
void *loader_detach(Loader *loader, void *items_address, int *count, int *capacity,
                    size_t item_size);

static inline size_t loader_room_for(size_t size) {
    return size <= ARENA_SMALL_PIECE ? (size + sizeof(int64_t) - 1) & ~(sizeof(int64_t) - 1) : 0;
}

/* The one string with these bytes. A terminator follows them. */
const ImageString *loader_intern(Loader *loader, const char *bytes, size_t length);

/* Stirs `bits` into a hash. The arena's address is the seed, so that a chunk cannot be written to
 * make its strings or numbers collide. */
static inline uint64_t loader_hash(const Loader *loader, uint64_t hash, uint64_t bits) {
    return fold_product(hash ^ bits ^ (uintptr_t)loader->arena, GOLDEN_RATIO);
}

void hash_index_grow(Loader *loader, HashIndex *index);

/* Makes room for one more than `count` items, and gives the first slot to try. */
static inline HashSlot *hash_index_first(Loader *loader, HashIndex *index, int count,
                                         uint32_t hash) {
    if ((uint32_t)count >= index->size - index->size / 4) {
        hash_index_grow(loader, index);
    }
    return &index->slots[hash & (index->size - 1)];
}

static inline HashSlot *hash_index_next(const HashIndex *index, HashSlot *slot) {
    return slot + 1 == index->slots + index->size ? index->slots : slot + 1;
}

#endif

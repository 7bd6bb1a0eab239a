/* Small blocks that PUC Lua has freed, kept for its next allocations.
 *
 * malloc takes locks once a process has a second thread, so the server's thread alone would slow a
 * program that allocates much by a tenth. Reusing blocks wins that back. Only the first OS thread
 * to listen does so, since a host with more was paying for the locks already. And it does so only
 * for the allocator of luaL_newstate: a host's own may count or cap memory, and must see every
 * call.
 */
#ifndef MOONSTEP_ENGINE_STOCK_SPARE_BLOCKS_H
#define MOONSTEP_ENGINE_STOCK_SPARE_BLOCKS_H

#include "engine/compat/compat.h"
#include "platform/memory.h"

enum {
    SPARE_SIZE_LIMIT = 128,
    /* A sweep frees far more than is allocated meanwhile. With 256 KB, luacheck gains nothing. */
    SPARE_BYTE_LIMIT = 4 << 20,
};

typedef struct SpareBlocks {
    void *by_size[SPARE_SIZE_LIMIT]; /* Each block starts with the address of the next. */
    size_t bytes;
} SpareBlocks;

/* Whether it is the allocator of luaL_newstate. Any OS thread may ask. */
bool spare_blocks_suit(lua_Alloc allocator, const void *data);

/* Gives every block back to that allocator. */
void spare_blocks_release(SpareBlocks *spares, lua_Alloc allocator);

/* Calls that allocator. If memory is short, it gives the blocks back and tries again. */
void *spare_blocks_pass_on(SpareBlocks *spares, lua_Alloc allocator, void *block, size_t old_size,
                           size_t new_size);

/* Does the work of that allocator, for sizes below SPARE_SIZE_LIMIT. */
static inline void *spare_blocks_allocate(SpareBlocks *spares, lua_Alloc allocator, void *block,
                                          size_t old_size, size_t new_size) {
    if (!block && spares->by_size[new_size]) {
        void **spare = spares->by_size[new_size];
        spares->by_size[new_size] = *spare;
        spares->bytes -= new_size;
        ASAN_UNPOISON_MEMORY_REGION(spare, new_size);
        return spare;
    }
    if (!block && new_size == 0) {
        return NULL; /* Lua frees the parts that a table never had. */
    }
    if (new_size == 0 && old_size >= sizeof(void *) && spares->bytes < SPARE_BYTE_LIMIT) {
        *(void **)block = spares->by_size[old_size];
        spares->by_size[old_size] = block;
        spares->bytes += old_size;
        ASAN_POISON_MEMORY_REGION((void **)block + 1, old_size - sizeof(void *));
        return NULL;
    }
    return spare_blocks_pass_on(spares, allocator, block, old_size, new_size);
}

#endif

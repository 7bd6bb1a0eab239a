/* Small blocks that a state has freed, kept for its OS thread's next allocations.
 *
 * glibc's malloc takes locks once a process has a second thread, so the server's thread alone would
 * slow a program that allocates much by a tenth. Reusing blocks wins that back. It is done only for
 * the allocator of luaL_newstate, where nobody can be counting.
 */
#ifndef MOONSTEP_ENGINE_HOOK_SPARE_BLOCKS_H
#define MOONSTEP_ENGINE_HOOK_SPARE_BLOCKS_H

#include "compat/compat.h"

enum {
    SPARE_SIZE_LIMIT = 128,
    /* More than a collector's step frees at once, and little beside any heap that is busy. */
    SPARE_BYTE_LIMIT = 256 * 1024,
};

typedef struct SpareBlocks {
    void *by_size[SPARE_SIZE_LIMIT]; /* Each block starts with the address of the next. */
    size_t bytes;
} SpareBlocks;

/* Whether it is the allocator of luaL_newstate. Any OS thread may ask. */
bool spare_blocks_suit(lua_Alloc allocator);

/* Fills `own`, a variable of the calling OS thread, until that thread ends. It stays NULL when
 * memory is short. */
void spare_blocks_open(SpareBlocks **own);

/* Does the work of that allocator. */
static inline void *spare_blocks_allocate(SpareBlocks **own, lua_Alloc allocator, void *block,
                                          size_t old_size, size_t new_size) {
    SpareBlocks *spares = *own;
    if (!spares) {
        spare_blocks_open(own);
    } else if (!block && new_size < SPARE_SIZE_LIMIT && spares->by_size[new_size]) {
        void **spare = spares->by_size[new_size];
        spares->by_size[new_size] = *spare;
        spares->bytes -= new_size;
        return spare;
    } else if (block && new_size == 0 && old_size >= sizeof(void *) &&
               old_size < SPARE_SIZE_LIMIT && spares->bytes < SPARE_BYTE_LIMIT) {
        *(void **)block = spares->by_size[old_size];
        spares->by_size[old_size] = block;
        spares->bytes += old_size;
        return NULL;
    }
    return allocator(NULL, block, old_size, new_size);
}

#endif

/* How PUC Lua allocates a coroutine, which lets an allocator see coroutines come and go. */
#ifndef MOONSTEP_ENGINE_STOCK_LAYOUT_COROUTINE_BLOCK_H
#define MOONSTEP_ENGINE_STOCK_LAYOUT_COROUTINE_BLOCK_H

#include <stdint.h>

#include "engine/compat/compat.h"

/* The size is SIZE_MAX, which no block has, until it has been learned. */
typedef struct CoroutineBlock {
    size_t size;
    size_t offset;    /* Of the lua_State in its block. */
    size_t next_size; /* Of the block that Lua asks for next. */
} CoroutineBlock;

/* Learns it from a coroutine made for the purpose. It can raise, but then has changed nothing. */
CoroutineBlock coroutine_block_learn(lua_State *thread);

/* Whether a block of a coroutine's size is one, asked during the allocation after its own. Lua 5.2
 * and later say so in the block's `old_size`. Lua 5.1 does not, but by then it has tagged the block
 * and is asking for the coroutine's frames. */
static inline bool coroutine_block_is_one(const void *block, size_t old_size,
                                          bool is_followed_by_frames) {
    if (LUA_VERSION_NUM >= 502) {
        return old_size == LUA_TTHREAD;
    }
    return is_followed_by_frames && ((const unsigned char *)block)[sizeof(void *)] == LUA_TTHREAD;
}

#endif

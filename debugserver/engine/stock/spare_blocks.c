#include "engine/stock/spare_blocks.h"

#include <assert.h>

#include "platform/host.h"

bool spare_blocks_suit(lua_Alloc allocator, const void *data) {
    lua_State *scratch = !data && HOST_HAS(luaL_newstate, "luaL_newstate") ? luaL_newstate() : NULL;
    if (!scratch) {
        return false;
    }
    bool is_standard = lua_getallocf(scratch, NULL) == allocator;
    lua_close(scratch);
    return is_standard;
}

void spare_blocks_release(SpareBlocks *spares, lua_Alloc allocator) {
    for (size_t size = 0; size < SPARE_SIZE_LIMIT; size++) {
        while (spares->by_size[size]) {
            allocator(NULL, spare_blocks_allocate(spares, allocator, NULL, 0, size), size, 0);
        }
    }
    assert(spares->bytes == 0);
}

void *spare_blocks_pass_on(SpareBlocks *spares, lua_Alloc allocator, void *block, size_t old_size,
                           size_t new_size) {
    void *result = allocator(NULL, block, old_size, new_size);
    if (result || new_size == 0) {
        return result;
    }
    spare_blocks_release(spares, allocator);
    return allocator(NULL, block, old_size, new_size);
}

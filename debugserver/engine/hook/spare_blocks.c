#include "engine/hook/spare_blocks.h"

#include <pthread.h>
#include <stdlib.h>

static lua_Alloc standard;
static pthread_key_t key;

static void release(void *context) {
    SpareBlocks **own = context;
    SpareBlocks *spares = *own;
    for (size_t size = 0; spares && size < SPARE_SIZE_LIMIT; size++) {
        while (spares->by_size[size]) {
            void **block = spares->by_size[size];
            spares->by_size[size] = *block;
            standard(NULL, block, size, 0);
        }
    }
    free(spares);
    *own = NULL;
}

void spare_blocks_open(SpareBlocks **own) {
    if (pthread_setspecific(key, own) == 0) {
        *own = calloc(1, sizeof **own);
    }
}

static void find_standard(void) {
    /* A host that links Lua statically may have left this function out. */
    lua_State *sample = luaL_newstate ? luaL_newstate() : NULL;
    if (!sample) {
        return;
    }
    void *data;
    lua_Alloc function = lua_getallocf(sample, &data);
    lua_close(sample);
    if (!data && pthread_key_create(&key, release) == 0) {
        standard = function;
    }
}

bool spare_blocks_suit(lua_Alloc allocator) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_standard);
    return allocator == standard;
}

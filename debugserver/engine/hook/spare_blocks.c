#include "engine/hook/spare_blocks.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    SIZE_LIMIT = 128,
    /* More than a collector's step frees at once, and little beside any heap that is busy. */
    BYTE_LIMIT = 256 * 1024,
};

typedef struct Spares {
    void *by_size[SIZE_LIMIT]; /* Each block starts with the address of the next. */
    size_t bytes;
} Spares;

static lua_Alloc standard;
static pthread_key_t key;
static _Thread_local Spares *own;

static void release(void *context) {
    Spares *spares = context;
    for (size_t size = 0; size < SIZE_LIMIT; size++) {
        while (spares->by_size[size]) {
            void **block = spares->by_size[size];
            spares->by_size[size] = *block;
            standard(NULL, block, size, 0);
        }
    }
    free(spares);
    own = NULL;
}

static void *allocate(void *data, void *block, size_t old_size, size_t new_size) {
    Spares *spares = own;
    if (!spares) {
        own = calloc(1, sizeof *own);
        pthread_setspecific(key, own);
    } else if (!block && new_size < SIZE_LIMIT && spares->by_size[new_size]) {
        void **spare = spares->by_size[new_size];
        spares->by_size[new_size] = *spare;
        spares->bytes -= new_size;
        return spare;
    } else if (block && new_size == 0 && old_size >= sizeof(void *) && old_size < SIZE_LIMIT &&
               spares->bytes < BYTE_LIMIT) {
        *(void **)block = spares->by_size[old_size];
        spares->by_size[old_size] = block;
        spares->bytes += old_size;
        return NULL;
    }
    return standard(data, block, old_size, new_size);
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

lua_Alloc spare_blocks_in_front_of(lua_Alloc allocator) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_standard);
    return allocator == standard ? allocate : allocator;
}

#include "engine/stock/layout/coroutine_block.h"

#include <string.h>

enum {
    /* Lua allocates a coroutine, and then at most two blocks for it. */
    SAMPLE_COUNT = 3,
};

typedef struct Sample {
    char *block;
    size_t size;
} Sample;

typedef struct Sampler {
    lua_Alloc function;
    void *data;
    Sample latest[SAMPLE_COUNT]; /* The newest is first. */
    char *coroutine;
} Sampler;

static void *allocate_and_sample(void *data, void *block, size_t old_size, size_t new_size) {
    Sampler *sampler = data;
    void *result = sampler->function(sampler->data, block, old_size, new_size);
    if (!block && result && !sampler->coroutine) {
        memmove(sampler->latest + 1, sampler->latest, (SAMPLE_COUNT - 1) * sizeof(Sample));
        sampler->latest[0] = (Sample){result, new_size};
    }
    return result;
}

static int make_sample(lua_State *thread) {
    Sampler *sampler = lua_touserdata(thread, 1);
    sampler->coroutine = (char *)lua_newthread(thread);
    return 0;
}

CoroutineBlock coroutine_block_learn(lua_State *thread) {
    Sampler sampler = {0};
    sampler.function = lua_getallocf(thread, &sampler.data);
    lua_setallocf(thread, allocate_and_sample, &sampler);
    int status = compat_protect(thread, make_sample, &sampler);
    lua_setallocf(thread, sampler.function, sampler.data);
    if (status != LUA_OK) {
        lua_error(thread);
    }
    for (size_t index = 1; index < SAMPLE_COUNT; index++) {
        Sample sample = sampler.latest[index];
        size_t offset = (uintptr_t)sampler.coroutine - (uintptr_t)sample.block;
        if (offset < sample.size) {
            return (CoroutineBlock){sample.size, offset, sampler.latest[index - 1].size};
        }
    }
    return (CoroutineBlock){.size = SIZE_MAX};
}

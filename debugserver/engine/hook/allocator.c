#include "engine/hook/allocator.h"

#include <string.h>

#include "compat/hooks.h"
#include "engine/hook/spare_blocks.h"
#include "engine/hook/tracker.h"

enum {
    /* Different allocator functions in one process. Hosts have one or two. */
    ORIGINAL_LIMIT = 4,
    /* Lua allocates a coroutine, and then at most two blocks for it. */
    SAMPLE_COUNT = 3,
    /* A power of two below the size of a coroutine. Nearly all blocks are smaller. */
    SMALL_SIZE = 128,
};

typedef struct Original {
    lua_Alloc function;
    bool has_spares;
    bool has_data; /* If not, the `ud` is only a number that we gave the state. */
} Original;

static Original originals[ORIGINAL_LIMIT];

/* How Lua allocates a coroutine. */
static struct {
    _Atomic size_t size;
    size_t offset; /* Of the lua_State in its block. */
    size_t next_size;
} layout = {.size = SIZE_MAX};

static atomic_uint notice_number;

static _Thread_local struct {
    const void *data; /* Of the last allocation. */
    unsigned notice_number;
    char *newborn; /* The last block, if it had a coroutine's size. */
    size_t newborn_kind;
    SpareBlocks *spares; /* Here, since each look-up of a thread's variables is a call. */
} local;

void allocator_ask_notice(void) {
    notice_number++;
}

static inline bool is_noticed(const void *data) {
    return local.data == data &&
           local.notice_number == atomic_load_explicit(&notice_number, memory_order_relaxed);
}

static inline void *call_original(const Original *original, void *data, void *block,
                                  size_t old_size, size_t new_size) {
    if (original->has_spares) {
        return spare_blocks_allocate(&local.spares, original->function, block, old_size, new_size);
    }
    return original->function(original->has_data ? data : NULL, block, old_size, new_size);
}

/* A coroutine is tracked from the allocation after its own, when Lua has initialised it. */
__attribute__((noinline)) static void *allocate_closely(void *data, void *block, size_t old_size,
                                                        size_t new_size, const Original *original) {
    bool is_next = !block && new_size == layout.next_size;
    if (local.newborn && compat_is_coroutine_block(local.newborn, local.newborn_kind, is_next)) {
        tracker_add_coroutine((lua_State *)(local.newborn + layout.offset));
    }
    if (block && new_size == 0 && old_size == layout.size) {
        tracker_remove_coroutine((lua_State *)((char *)block + layout.offset));
    }
    if (!is_noticed(data)) {
        local.notice_number = notice_number;
        local.data = data;
        tracker_notice_allocation(data);
    }
    void *result = call_original(original, data, block, old_size, new_size);
    local.newborn = !block && new_size == layout.size ? result : NULL;
    local.newborn_kind = old_size;
    return result;
}

static inline void *allocate(void *data, void *block, size_t old_size, size_t new_size,
                             const Original *original) {
    if ((old_size | new_size) < SMALL_SIZE && is_noticed(data) && !local.newborn) {
        return call_original(original, data, block, old_size, new_size);
    }
    return allocate_closely(data, block, old_size, new_size, original);
}

/* With the `ud` passed through, only the function itself can say which original it stands for. */
#define DEFINE_WATCHER(index)                                                                 \
    static void *watcher_##index(void *data, void *block, size_t old_size, size_t new_size) { \
        return allocate(data, block, old_size, new_size, &originals[index]);                  \
    }

DEFINE_WATCHER(0)
DEFINE_WATCHER(1)
DEFINE_WATCHER(2)
DEFINE_WATCHER(3)

static const lua_Alloc watchers[ORIGINAL_LIMIT] = {watcher_0, watcher_1, watcher_2, watcher_3};

/* ---- Learning the layout, from a coroutine made for the purpose ---- */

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

static void learn_layout(lua_State *thread) {
    Sampler sampler = {0};
    sampler.function = lua_getallocf(thread, &sampler.data);
    lua_setallocf(thread, allocate_and_sample, &sampler);
    int status = compat_protect(thread, make_sample, &sampler);
    lua_setallocf(thread, sampler.function, sampler.data);
    if (status != LUA_OK) {
        lua_error(thread);
    }
    tracker_lock();
    for (size_t index = 1; index < SAMPLE_COUNT && layout.size == SIZE_MAX; index++) {
        Sample sample = sampler.latest[index];
        size_t offset = (uintptr_t)sampler.coroutine - (uintptr_t)sample.block;
        if (offset < sample.size) {
            layout.offset = offset;
            layout.next_size = sampler.latest[index - 1].size;
            layout.size = sample.size;
        }
    }
    tracker_unlock();
}

/* ---- Stepping in and out ---- */

void allocator_unwatch(lua_State *thread) {
    void *data;
    lua_Alloc function = lua_getallocf(thread, &data);
    for (size_t index = 0; index < ORIGINAL_LIMIT; index++) {
        if (function == watchers[index]) {
            lua_setallocf(thread, originals[index].function,
                          originals[index].has_data ? data : NULL);
        }
    }
}

static lua_Alloc find_watcher(Original wanted) {
    for (size_t index = 0; index < ORIGINAL_LIMIT; index++) {
        Original *original = &originals[index];
        if (!original->function) {
            *original = wanted;
        }
        if (original->function == wanted.function && original->has_data == wanted.has_data) {
            return watchers[index];
        }
    }
    return NULL;
}

void *allocator_watch(lua_State *thread) {
    if (layout.size == SIZE_MAX) {
        learn_layout(thread);
    }
    allocator_unwatch(thread);
    void *data;
    lua_Alloc function = lua_getallocf(thread, &data);

    bool has_spares = !data && spare_blocks_suit(function);
    static uintptr_t last_number;
    tracker_lock();
    lua_Alloc watcher = find_watcher((Original){function, has_spares, data != NULL});
    data = data ? data : (void *)++last_number;
    tracker_unlock();
    if (!watcher) {
        return NULL;
    }
    lua_setallocf(thread, watcher, data);
    return data;
}

#include "engine/stock/allocator.h"

#include "engine/stock/layout/coroutine_block.h"
#include "engine/stock/prototypes.h"
#include "engine/stock/spare_blocks.h"
#include "engine/stock/tracker.h"

enum {
    /* Different allocator functions in one process. Hosts have one or two. */
    ORIGINAL_LIMIT = 4,
    /* A power of two below the size of a coroutine. Nearly all blocks are smaller. */
    SMALL_SIZE = SPARE_SIZE_LIMIT,
    /* No two OS threads have their stacks in one page of this size. */
    STACK_PAGE_BYTES = 4096,
    PERMIT_COUNT = 256,
};

typedef struct Original {
    lua_Alloc function;
    bool has_data; /* If not, the `ud` is only a number that we gave the state. */
    bool is_standard;
    const void *spares_owner; /* The one OS thread that may use `spares` with it, or NULL. */
} Original;

static Original originals[ORIGINAL_LIMIT];
static SpareBlocks spares;

/* A CoroutineBlock that other OS threads read while it is set, once, with its size last. */
static struct {
    _Atomic size_t size;
    size_t offset; /* Of the lua_State in its block. */
    size_t next_size;
} layout = {.size = SIZE_MAX};

static _Atomic size_t prototype_size = SIZE_MAX;
static atomic_uint notice_number;

/* In a module, a thread-local variable costs a call, which is as much as all the rest. So a page of
 * the C stack gets a permit to skip the closer look, for one `ud`, until the round changes. */
static _Atomic uint64_t permits[PERMIT_COUNT];
static _Atomic uint64_t permit_round;

static _Thread_local struct {
    const void *data; /* Of the last allocation. */
    unsigned notice_number;
    char *candidate; /* The last block, if it had a coroutine's size. */
    size_t candidate_old_size;
    bool is_loading; /* prototypes.c has asked for every call. */
    bool is_busy;    /* Either of those. */
} local;

void allocator_follow_prototypes(size_t size) {
    prototype_size = size;
}

static inline bool has_prototype_size(size_t old_size, size_t new_size) {
    size_t size = atomic_load_explicit(&prototype_size, memory_order_relaxed);
    return old_size == size || new_size == size;
}

/* The step is odd and large, so that no old permit comes round again, for any page. */
static void revoke_permits(void) {
    permit_round += 0xd1342543de82ef95;
}

void allocator_ask_notice(void) {
    notice_number++;
    revoke_permits();
}

static inline uint64_t permit_for(uintptr_t page, const void *data) {
    return page + (uint64_t)(uintptr_t)data * 0x9e3779b97f4a7c15 +
           atomic_load_explicit(&permit_round, memory_order_acquire);
}

static inline bool is_noticed(const void *data) {
    return local.data == data &&
           local.notice_number == atomic_load_explicit(&notice_number, memory_order_relaxed);
}

static inline void *call_original(const Original *original, void *data, void *block,
                                  size_t old_size, size_t new_size) {
    return original->function(original->has_data ? data : NULL, block, old_size, new_size);
}

static inline bool has_spares(const Original *original) {
    return original->spares_owner && original->spares_owner == memory_thread_key();
}

/* A coroutine is tracked from the allocation after its own, when Lua has initialised it. */
__attribute__((noinline)) static void *allocate_closely(void *data, void *block, size_t old_size,
                                                        size_t new_size, const Original *original,
                                                        uintptr_t page) {
    uint64_t permit = permit_for(page, data);
    bool is_next = !block && new_size == layout.next_size;
    if (local.candidate &&
        coroutine_block_is_one(local.candidate, local.candidate_old_size, is_next)) {
        tracker_add_coroutine((lua_State *)(local.candidate + layout.offset));
    }
    if (block && new_size == 0 && old_size == layout.size) {
        tracker_remove_coroutine((lua_State *)((char *)block + layout.offset));
    }
    if (!is_noticed(data)) {
        local.notice_number = notice_number;
        local.data = data;
        tracker_notice_allocation(data);
    }
    Allocation allocation = {data, block, old_size, new_size,
                             (uintptr_t)__builtin_frame_address(0)};
    bool is_of_code = local.is_loading || has_prototype_size(old_size, new_size);
    if (is_of_code) {
        prototypes_before_allocation(&allocation);
    }
    void *result = has_spares(original) ? spare_blocks_pass_on(&spares, original->function, block,
                                                               old_size, new_size)
                                        : call_original(original, data, block, old_size, new_size);
    local.is_loading = is_of_code && prototypes_after_allocation(&allocation, result);
    local.candidate = !block && new_size == layout.size ? result : NULL;
    local.candidate_old_size = old_size;
    bool was_busy = local.is_busy;
    local.is_busy = local.candidate || local.is_loading;
    if (local.is_busy && !was_busy) {
        revoke_permits();
    } else if (!local.is_busy && permits[page % PERMIT_COUNT] != permit) {
        atomic_store_explicit(&permits[page % PERMIT_COUNT], permit, memory_order_relaxed);
    }
    return result;
}

static inline void *allocate(void *data, void *block, size_t old_size, size_t new_size,
                             const Original *original) {
    uintptr_t page = (uintptr_t)__builtin_frame_address(0) / STACK_PAGE_BYTES;
    if ((old_size | new_size) < SMALL_SIZE && !has_prototype_size(old_size, new_size) &&
        atomic_load_explicit(&permits[page % PERMIT_COUNT], memory_order_relaxed) ==
            permit_for(page, data)) {
        return has_spares(original)
                   ? spare_blocks_allocate(&spares, original->function, block, old_size, new_size)
                   : call_original(original, data, block, old_size, new_size);
    }
    return allocate_closely(data, block, old_size, new_size, original, page);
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

/* ---- Stepping in and out ---- */

void allocator_unwatch(lua_State *thread) {
    void *data;
    lua_Alloc function = lua_getallocf(thread, &data);
    for (size_t index = 0; index < ORIGINAL_LIMIT; index++) {
        if (function == watchers[index]) {
            lua_setallocf(thread, originals[index].function,
                          originals[index].has_data ? data : NULL);
            if (has_spares(&originals[index])) {
                spare_blocks_release(&spares, originals[index].function);
            }
        }
    }
}

bool allocator_is_standard(lua_State *thread) {
    lua_Alloc function = lua_getallocf(thread, NULL);
    for (size_t index = 0; index < ORIGINAL_LIMIT; index++) {
        if (function == watchers[index]) {
            return originals[index].is_standard;
        }
    }
    return false;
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

static void learn_layout(lua_State *thread) {
    CoroutineBlock learned = coroutine_block_learn(thread);
    tracker_lock();
    if (layout.size == SIZE_MAX) {
        layout.offset = learned.offset;
        layout.next_size = learned.next_size;
        layout.size = learned.size;
    }
    tracker_unlock();
}

void *allocator_watch(lua_State *thread) {
    if (layout.size == SIZE_MAX) {
        learn_layout(thread);
    }
    allocator_unwatch(thread);
    void *data;
    lua_Alloc function = lua_getallocf(thread, &data);
    bool is_standard = spare_blocks_suit(function, data);
    const void *spares_owner = is_standard ? memory_thread_key() : NULL;

    static uintptr_t last_number;
    tracker_lock();
    lua_Alloc watcher = find_watcher((Original){function, data != NULL, is_standard, spares_owner});
    data = data ? data : (void *)++last_number;
    tracker_unlock();
    if (!watcher) {
        return NULL;
    }
    lua_setallocf(thread, watcher, data);
    return data;
}

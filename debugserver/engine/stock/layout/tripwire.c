#include "engine/stock/layout/tripwire.h"

#include <assert.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "engine/compat/hooks.h"
#include "engine/stock/layout/pacing.h"
#include "platform/host.h"
#include "platform/self.h"

enum {
    /* LuaJIT has about 160 entries in its dispatch table. */
    DETOUR_LIMIT = 256,
    LUAJIT_BLOCK_SIZE = 8192, /* Its first block ends within this. */
    /* A line hook needs more than its mask on PUC Lua, and LuaJIT reports no return from C. */
    PUC_EVENTS = LUA_MASKCALL | LUA_MASKRET,
    LUAJIT_EVENTS = LUA_MASKCALL | LUA_MASKLINE,
    /* LuaJIT keeps flags of its own beside these. */
    EVENT_BITS = LUA_MASKCALL | LUA_MASKRET | LUA_MASKLINE | LUA_MASKCOUNT,
    SMALLEST_SEAL = 1 << 30,
};

/* An entry of LuaJIT's dispatch table that leads to the hook while there is one. */
typedef struct Detour {
    ptrdiff_t offset;
    void *plain;
    void *hooked;
} Detour;

/* Offsets count from the hook's home: the coroutine, or on LuaJIT the global state. */
static struct {
    atomic_bool is_learned; /* Nothing else here changes once it is set. */
    bool is_luajit;
    size_t home_offset;  /* In a coroutine, of the reference to the global state, */
    uintptr_t home_bits; /* and which bits of the word there it takes. */
    ptrdiff_t hook_offset;
    ptrdiff_t mask_offset;
    ptrdiff_t count_offsets[2]; /* Of the count and of its countdown. */
    ptrdiff_t running_offset;   /* Of the byte that says whether a hook is running, */
    unsigned char running_bit;  /* its bit that does so, */
    unsigned char idle_bit;     /* and that bit's value while none is. */
    size_t detour_count;
    Detour detours[DETOUR_LIMIT];
} layout;

/* It is a constant in the modules for later versions, where each hit of a condition gains by that.
 */
static bool is_luajit(void) {
    return LUA_VERSION_NUM == 501 && layout.is_luajit;
}

static char *home_of(lua_State *thread) {
    if (!is_luajit()) {
        return (char *)thread;
    }
    return (char *)(*(uintptr_t *)((char *)thread + layout.home_offset) & layout.home_bits);
}

static _Atomic lua_Hook *hook_of(lua_State *thread) {
    assert(layout.is_learned);
    return (_Atomic lua_Hook *)(home_of(thread) + layout.hook_offset);
}

static atomic_uchar *mask_of(lua_State *thread) {
    assert(layout.is_learned);
    return (atomic_uchar *)(home_of(thread) + layout.mask_offset);
}

static atomic_uchar *running_flags_of(lua_State *thread) {
    return (atomic_uchar *)(home_of(thread) + layout.running_offset);
}

bool tripwire_has_short_references(void) {
    return is_luajit() && layout.home_bits != UINTPTR_MAX;
}

lua_Hook tripwire_hook(lua_State *thread) {
    return *hook_of(thread);
}

int tripwire_mask(lua_State *thread) {
    return *mask_of(thread);
}

bool tripwire_replace_hook(lua_State *thread, lua_Hook expected, lua_Hook hook) {
    return atomic_compare_exchange_strong(hook_of(thread), &expected, hook);
}

void tripwire_add_events(lua_State *thread, int expected) {
    unsigned char mask = (unsigned char)expected;
    unsigned char wider = mask | (is_luajit() ? LUAJIT_EVENTS : PUC_EVENTS);
    if (!atomic_compare_exchange_strong(mask_of(thread), &mask, wider)) {
        return;
    }
    for (size_t index = 0; index < layout.detour_count; index++) {
        Detour detour = layout.detours[index];
        void *_Atomic *entry = (void *_Atomic *)(home_of(thread) + detour.offset);
        atomic_compare_exchange_strong(entry, &detour.plain, detour.hooked);
    }
}

/* ---- Borrowing the hook ---- */

static int *count_of(lua_State *thread, int which) {
    return (int *)(home_of(thread) + layout.count_offsets[which]);
}

HookWords tripwire_words(lua_State *thread) {
    return (HookWords){hook_of(thread),
                       mask_of(thread),
                       {count_of(thread, 0), count_of(thread, 1)},
                       layout.running_bit};
}

/* A coroutine that inherits a hook gets its parent's count, so on PUC Lua each has its own seal. */
static int seal_of(lua_State *thread) {
    return SMALLEST_SEAL | (int)((uintptr_t)home_of(thread) / sizeof(void *) % SMALLEST_SEAL);
}

void tripwire_seal(lua_State *thread) {
    *count_of(thread, 1) = 1;
    *count_of(thread, 0) = seal_of(thread);
}

bool tripwire_is_sealed(lua_State *thread) {
    return *count_of(thread, 0) == seal_of(thread) && *count_of(thread, 1) <= 1;
}

bool tripwire_is_seal_broken(lua_State *thread) {
    int count = *count_of(thread, 0);
    return count == 0 || (*count_of(thread, 1) > 1 && count == seal_of(thread));
}

/* Gives what the bit was. */
static unsigned char set_running_bit(lua_State *thread, unsigned char value) {
    atomic_uchar *flags = running_flags_of(thread);
    unsigned char before = atomic_load_explicit(flags, memory_order_relaxed);
    atomic_store_explicit(flags, (before & ~layout.running_bit) | value, memory_order_relaxed);
    return before & layout.running_bit;
}

void tripwire_forbid_hooks(lua_State *thread) {
    set_running_bit(thread, layout.idle_bit ^ layout.running_bit);
}

void tripwire_allow_hooks(lua_State *thread) {
    set_running_bit(thread, layout.idle_bit);
}

/* LuaJIT must bring its dispatch table up to date, which is free while the events stay the same. */
static void set_hook(lua_State *thread, lua_Hook hook, int mask) {
    if (is_luajit()) {
        lua_sethook(thread, hook, mask, 0);
    } else {
        atomic_store_explicit(hook_of(thread), hook, memory_order_relaxed);
        atomic_store_explicit(mask_of(thread), (unsigned char)mask, memory_order_relaxed);
    }
}

void tripwire_borrow_hook(lua_State *thread, lua_Hook hook, SavedHook *saved) {
    *saved = (SavedHook){tripwire_hook(thread), lua_gethookmask(thread), *count_of(thread, 0),
                         *count_of(thread, 1), set_running_bit(thread, layout.idle_bit)};
    set_hook(thread, hook, LUA_MASKCALL | (is_luajit() ? saved->mask & ~LUA_MASKCOUNT : 0));
}

void tripwire_return_hook(lua_State *thread, const SavedHook *saved) {
    set_running_bit(thread, saved->running_bit);
    set_hook(thread, saved->function, saved->mask);
    *count_of(thread, 0) = saved->count;
    *count_of(thread, 1) = saved->countdown;
}

void tripwire_force_line_hook(lua_State *thread, lua_Hook hook, SavedHook *saved) {
    saved->function = atomic_exchange(hook_of(thread), hook);
    saved->mask = tripwire_mask(thread);
    saved->count = *count_of(thread, 0);
    saved->countdown = *count_of(thread, 1);
    atomic_store_explicit(mask_of(thread), LUA_MASKLINE, memory_order_release);
}

void tripwire_restore_hook(lua_State *thread, const SavedHook *saved) {
    *count_of(thread, 0) = saved->count;
    *count_of(thread, 1) = saved->countdown;
    atomic_store_explicit(mask_of(thread), (unsigned char)saved->mask, memory_order_release);
    atomic_store_explicit(hook_of(thread), saved->function, memory_order_release);
}

bool tripwire_can_run_hooks(lua_State *thread) {
    return (*running_flags_of(thread) & layout.running_bit) == layout.idle_bit;
}

/* ---- Learning the layout ---- */

/* A state's first block holds its main coroutine and its global state. */
typedef struct FirstBlock {
    lua_Alloc allocate;
    void *data;
    lua_State *thread;
    unsigned char *block;
    size_t size;
    unsigned char *inside_hook; /* A copy of the block. */
    bool has_running_bit;
} FirstBlock;

static void *allocate_scratch(void *context, void *block, size_t old_size, size_t new_size) {
    FirstBlock *scratch = context;
    void *result = scratch->allocate(scratch->data, block, old_size, new_size);
    if (!scratch->block && result) {
        scratch->block = memset(result, 0, new_size);
        scratch->size = new_size;
    }
    return result;
}

static void sample_hook(lua_State *thread, lua_Debug *frame) {
    (void)thread;
    (void)frame;
}

static void *word_at(const void *block, size_t offset) {
    void *word;
    memcpy(&word, (const char *)block + offset, sizeof word);
    return word;
}

/* It is the first word of the main coroutine that points into the block. Only short references
 * leave it room in the second, which it shares with one that is NULL so far. */
static bool find_home(const FirstBlock *scratch) {
    size_t start = (size_t)((unsigned char *)scratch->thread - scratch->block);
    for (size_t offset = 0; start + offset + sizeof(void *) <= scratch->size;
         offset += sizeof(void *)) {
        if ((uintptr_t)word_at(scratch->thread, offset) - (uintptr_t)scratch->block <
            scratch->size) {
            layout.home_offset = offset;
            layout.home_bits = offset == sizeof(void *) ? UINT32_MAX : UINTPTR_MAX;
            return true;
        }
    }
    return false;
}

/* Each of these compares the block with `before`, a copy from when there was no hook. `home` is an
 * offset in both. */

static bool find_hook_and_detours(const FirstBlock *scratch, const void *before, ptrdiff_t home) {
    lua_sethook(scratch->thread, sample_hook, LUAJIT_EVENTS, 0);
    size_t hook_count = layout.detour_count = 0;
    for (size_t offset = 0; offset + sizeof(void *) <= scratch->size; offset += sizeof(void *)) {
        Detour change = {(ptrdiff_t)offset - home, word_at(before, offset),
                         word_at(scratch->block, offset)};
        if ((uintptr_t)change.hooked == (uintptr_t)sample_hook) {
            layout.hook_offset = change.offset;
            hook_count++;
        } else if (change.plain != change.hooked && self_is_in_image(change.plain) &&
                   self_is_in_image(change.hooked) && layout.detour_count < DETOUR_LIMIT) {
            layout.detours[layout.detour_count++] = change;
        }
    }
    return hook_count == 1;
}

/* It is the one byte that follows the mask through every value. */
static bool find_mask(const FirstBlock *scratch, unsigned char *before, ptrdiff_t home) {
    for (int mask = 1; mask <= EVENT_BITS; mask++) {
        lua_sethook(scratch->thread, sample_hook, mask, 0);
        for (size_t offset = 0; offset < scratch->size; offset++) {
            before[offset] |= scratch->block[offset] != mask;
        }
    }
    const unsigned char *found = memchr(before, 0, scratch->size);
    layout.mask_offset = found ? found - before - home : 0;
    return found && !memchr(found + 1, 0, scratch->size - (size_t)(found + 1 - before));
}

static bool find_counts(const FirstBlock *scratch, ptrdiff_t home) {
    const int telltale = 0x5eed1e55;
    lua_sethook(scratch->thread, sample_hook, LUA_MASKCOUNT, telltale);
    size_t found = 0;
    for (size_t offset = 0; offset + sizeof(int) <= scratch->size; offset += sizeof(int)) {
        if (memcmp(scratch->block + offset, &telltale, sizeof telltale) == 0) {
            layout.count_offsets[found++ % 2] = (ptrdiff_t)offset - home;
        }
    }
    if (found != 2) {
        return false;
    }
    memset(scratch->block + home + layout.count_offsets[1], 0, sizeof(int));
    if (lua_gethookcount(scratch->thread) != telltale) {
        ptrdiff_t count_offset = layout.count_offsets[1];
        layout.count_offsets[1] = layout.count_offsets[0];
        layout.count_offsets[0] = count_offset;
    }
    return true;
}

/* Under the learning lock. */
static FirstBlock *current_scratch;

static void copy_inside_hook(lua_State *thread, lua_Debug *frame) {
    (void)thread;
    (void)frame;
    FirstBlock *scratch = current_scratch;
    memcpy(scratch->inside_hook, scratch->block, scratch->size);
}

/* It runs just after its own call hook. The flag is a byte that has gone from 0 to 1 on PUC Lua,
 * and a bit beside the mask on LuaJIT. */
static int find_running_bit(lua_State *thread) {
    FirstBlock *scratch = current_scratch;
    ptrdiff_t home = home_of(thread) - (char *)scratch->block;
    size_t found = 0;
    for (size_t offset = 0; offset < scratch->size; offset++) {
        unsigned char inside = scratch->inside_hook[offset];
        unsigned char outside = scratch->block[offset];
        if (layout.is_luajit ? (ptrdiff_t)offset - home == layout.mask_offset && inside != outside
                             : inside == 0 && outside == 1) {
            layout.running_offset = (ptrdiff_t)offset - home;
            layout.running_bit = inside ^ outside;
            layout.idle_bit = outside & layout.running_bit;
            found++;
        }
    }
    scratch->has_running_bit = found == 1;
    return 0;
}

static bool compare_scratch(FirstBlock *scratch) {
    unsigned char *before = malloc(scratch->size);
    bool is_learned = before && find_home(scratch);
    if (is_learned) {
        memcpy(before, scratch->block, scratch->size);
        ptrdiff_t home = home_of(scratch->thread) - (char *)scratch->block;
        is_learned = find_hook_and_detours(scratch, before, home) &&
                     find_mask(scratch, before, home) && find_counts(scratch, home);
    }
    if (is_learned) {
        scratch->inside_hook = before;
        lua_sethook(scratch->thread, copy_inside_hook, LUA_MASKCALL, 0);
        is_learned = compat_protect(scratch->thread, find_running_bit, NULL) == LUA_OK &&
                     scratch->has_running_bit;
        lua_sethook(scratch->thread, NULL, 0, 0);
    }
    free(before);
    return is_learned;
}

/* A 64-bit LuaJIT with short references lives at low addresses, and takes no allocator but its own.
 * That puts the first block, which starts with the main coroutine, in a far larger one. */
static void create_scratch(FirstBlock *scratch, lua_State *thread) {
    if (is_luajit() && sizeof(void *) > sizeof(uint32_t) && (uintptr_t)thread <= UINT32_MAX) {
        scratch->thread = HOST_HAS(luaL_newstate, "luaL_newstate") ? luaL_newstate() : NULL;
        scratch->block = (unsigned char *)scratch->thread;
        scratch->size = LUAJIT_BLOCK_SIZE;
    } else {
        scratch->allocate = lua_getallocf(thread, &scratch->data);
        scratch->thread = compat_new_state(allocate_scratch, scratch);
    }
}

static bool learn(lua_State *thread) {
    layout.is_luajit = compat_is_luajit(thread);
    FirstBlock scratch = {0};
    create_scratch(&scratch, thread);
    if (!scratch.thread) {
        return false;
    }
    current_scratch = &scratch;
    bool is_learned = compare_scratch(&scratch);
    if (is_learned && !tripwire_has_short_references()) {
        pacing_learn(scratch.thread, layout.home_offset, scratch.block + scratch.size);
    }
    current_scratch = NULL;
    lua_close(scratch.thread);
    return is_learned;
}

static uv_mutex_t learning_lock;
static bool has_learning_lock;

static void create_learning_lock(void) {
    has_learning_lock = uv_mutex_init(&learning_lock) == 0;
}

/* Learning can fail for want of memory, so the next state tries again. */
bool tripwire_prepare(lua_State *thread) {
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, create_learning_lock);
    if (!layout.is_learned && has_learning_lock) {
        uv_mutex_lock(&learning_lock);
        layout.is_learned = layout.is_learned || learn(thread);
        uv_mutex_unlock(&learning_lock);
    }
    return layout.is_learned;
}

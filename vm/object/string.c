#include "object/string.h"

#include "debug/message.h"
#include "execute/error.h"
#include "memory/heap.h"
#include "memory/sweep.h"

enum {
    SMALLEST_SET = 64,
    /* The set is kept at most half full. But while it is small enough for the processor's cache,
     * longer searches cost little, and its size counts for more in the state's. */
    LARGEST_SEVEN_EIGHTHS_FULL = 256,
    LARGEST_THREE_QUARTERS_FULL = 8192,
};

#define HASH_IS_SET 0x80000000U
#define SET_ENTRY_SIZE (sizeof(String *) + sizeof(uint32_t))
#define LONGEST_STRING ((size_t)LUA_MAXINTEGER - 2 * sizeof(String) - sizeof(SeparateObject))

ALWAYS_INLINE uint32_t hash_bytes(uint64_t seed, const char *bytes, size_t length) {
    return bytes_hash(seed, bytes, length) | HASH_IS_SET;
}

uint32_t string_hash_long(String *string) {
    assert(string->header.tag == TAG_LONG_STRING);
    if (!(string->hash & HASH_IS_SET)) {
        uint64_t seed = (string->hash + 1ULL) * GOLDEN_RATIO;
        string->hash = hash_bytes(seed, string->bytes, string->length);
    }
    return string->hash;
}

ALWAYS_INLINE void set_insert(StringSet *set, String *string, uint32_t hash) {
    assert((hash & HASH_IS_SET) && set->count < set->mask);
    uint32_t place = hash & set->mask;
    while (set->hashes[place]) {
        place = (place + 1) & set->mask;
    }
    set->hashes[place] = hash;
    set->strings[place] = string;
    set->count++;
}

static void free_set(Global *global) {
    StringSet *set = &global->short_strings;
    heap_free_block(&global->heap, set->strings, (set->mask + (size_t)1) * SET_ENTRY_SIZE);
    *set = (StringSet){0};
}

static void set_move_to(Global *global, void *block, size_t capacity) {
    assert((capacity & (capacity - 1)) == 0 && capacity > global->short_strings.count);
    StringSet old = global->short_strings;
    StringSet set = {.strings = block, .mask = (uint32_t)(capacity - 1)};
    set.hashes = (uint32_t *)(set.strings + capacity);
    memset(set.hashes, 0, capacity * sizeof *set.hashes);
    for (size_t place = 0; old.count > set.count; place++) {
        if (old.hashes[place]) {
            set_insert(&set, old.strings[place], old.hashes[place]);
        }
    }
    free_set(global);
    global->short_strings = set;
}

static NEVER_INLINE void set_grow(lua_State *thread, size_t capacity) {
    if (capacity > 0x80000000U) {
        error_out_of_memory(thread);
    }
    set_move_to(thread->global, heap_new_block(thread, capacity * SET_ENTRY_SIZE), capacity);
}

void string_create_set(lua_State *thread) {
    set_grow(thread, SMALLEST_SET);
}

void string_free_set(Global *global) {
    free_set(global);
    heap_free_block(&global->heap, global->byte_cache, BYTE_CACHE_SIZE * sizeof(String *));
}

void string_shrink_set(Global *global) {
    const StringSet *set = &global->short_strings;
    size_t capacity = set->mask + (size_t)1;
    while (capacity > SMALLEST_SET && set->count < capacity / 16) {
        capacity /= 2;
    }
    void *block =
        capacity <= set->mask ? heap_try_new_block(&global->heap, capacity * SET_ENTRY_SIZE) : NULL;
    if (block) {
        set_move_to(global, block, capacity);
    }
}

/* Later entries move back into the gap, so that a search can stop at the first free place. */
void string_forget(Global *global, String *string) {
    StringSet set = global->short_strings;
    if (set.count == 0) {
        return; /* The state is closing. */
    }
    uint32_t gap = string->hash & set.mask;
    while (set.hashes[gap] != string->hash || set.strings[gap] != string) {
        gap = (gap + 1) & set.mask;
    }
    for (uint32_t place = (gap + 1) & set.mask; set.hashes[place]; place = (place + 1) & set.mask) {
        if (((place - set.hashes[place]) & set.mask) >= ((place - gap) & set.mask)) {
            set.hashes[gap] = set.hashes[place];
            set.strings[gap] = set.strings[place];
            gap = place;
        }
    }
    set.hashes[gap] = 0;
    global->short_strings.count--;
}

ALWAYS_INLINE String *string_allocate(lua_State *thread, Tag tag, size_t length, uint32_t hash) {
    String *string = heap_new_object(thread, tag, sizeof(String) + length + 1);
    string->hash = hash;
    string->length = length;
    string->bytes[length] = '\0';
    return string;
}

ALWAYS_INLINE bool set_is_full(const StringSet *set) {
    if (LIKELY(set->count <= set->mask / 2)) {
        return false;
    }
    return set->mask >= LARGEST_THREE_QUARTERS_FULL ||
           set->count > set->mask / 8 * (set->mask < LARGEST_SEVEN_EIGHTHS_FULL ? 7 : 6);
}

static NEVER_INLINE String *intern_new(lua_State *thread, const char *bytes, size_t length,
                                       uint32_t hash) {
    StringSet *set = &thread->global->short_strings;
    if (UNLIKELY(set_is_full(set))) {
        set_grow(thread, 2 * (set->mask + (size_t)1));
    }
    String *string = string_allocate(thread, TAG_SHORT_STRING, length, hash);
    memcpy(string->bytes, bytes, length);
    set_insert(set, string, hash);
    return string;
}

static String *intern(lua_State *thread, const char *bytes, size_t length) {
    assert(length <= SHORT_STRING_LIMIT);
    Global *global = thread->global;
    const StringSet *set = &global->short_strings;
    uint32_t hash = hash_bytes(global->hash_seed, bytes, length);
    __builtin_prefetch(&set->strings[hash & set->mask]);
    for (uint32_t place = hash & set->mask; set->hashes[place]; place = (place + 1) & set->mask) {
        if (set->hashes[place] != hash) {
            continue;
        }
        String *string = set->strings[place];
        if (LIKELY(string->length == length && bytes_equal(string->bytes, bytes, length))) {
            if (UNLIKELY(object_is_dead(global, &string->header) ||
                         (string->header.marks & MARK_GHOST))) {
                string->header.marks &= ~MARK_GHOST;
                object_whiten(global, &string->header);
            }
            return string;
        }
    }
    return intern_new(thread, bytes, length, hash);
}

String *string_new_long(lua_State *thread, size_t length) {
    assert(length > SHORT_STRING_LIMIT);
    if (UNLIKELY(length > LONGEST_STRING)) {
        message_raise(thread, "memory allocation error: block too big");
    }
    uint32_t seed = (uint32_t)thread->global->hash_seed & ~HASH_IS_SET;
    return string_allocate(thread, TAG_LONG_STRING, length, seed);
}

static NEVER_INLINE String *intern_byte(lua_State *thread, char byte) {
    Global *global = thread->global;
    if (!global->byte_cache && ++global->byte_cache_misses > BYTE_CACHE_SIZE) {
        size_t size = BYTE_CACHE_SIZE * sizeof(String *);
        void *cache = heap_try_new_block(&global->heap, size);
        global->byte_cache = cache ? memset(cache, 0, size) : NULL;
    }
    String *string = intern(thread, &byte, 1);
    if (global->byte_cache) {
        global->byte_cache[(uint8_t)byte] = string;
    }
    return string;
}

String *string_new(lua_State *thread, const char *bytes, size_t length) {
    if (length == 1) {
        String **cache = thread->global->byte_cache;
        String *cached = LIKELY(cache) ? cache[(uint8_t)*bytes] : NULL;
        return LIKELY(cached) ? cached : intern_byte(thread, *bytes);
    }
    if (length <= SHORT_STRING_LIMIT) {
        return intern(thread, bytes, length);
    }
    String *string = string_new_long(thread, length);
    memcpy(string->bytes, bytes, length);
    return string;
}

String *string_from_name(lua_State *thread, const char *text) {
    uintptr_t address = (uintptr_t)text;
    String **cached = &thread->global->name_cache[(address ^ address >> 6) % NAME_CACHE_SIZE];
    if (!*cached || strcmp((*cached)->bytes, text) != 0) {
        *cached = string_new(thread, text, strlen(text));
    }
    return *cached;
}

static void clear_dead(String **cache, int size) {
    for (int index = 0; index < size; index++) {
        if (cache[index] && object_is_white(&cache[index]->header)) {
            cache[index] = NULL;
        }
    }
}

void string_clear_cache(Global *global) {
    clear_dead(global->name_cache, NAME_CACHE_SIZE);
    if (global->byte_cache) {
        clear_dead(global->byte_cache, BYTE_CACHE_SIZE);
    }
}

/* strcoll stops at a NUL, so strings that hold some are compared piece by piece. */
int string_compare(const String *left, const String *right) {
    size_t left_offset = 0;
    size_t right_offset = 0;
    while (left_offset <= left->length && right_offset <= right->length) {
        int order = strcoll(left->bytes + left_offset, right->bytes + right_offset);
        if (order != 0) {
            return order;
        }
        left_offset += strlen(left->bytes + left_offset) + 1;
        right_offset += strlen(right->bytes + right_offset) + 1;
    }
    return (left_offset <= left->length) - (right_offset <= right->length);
}

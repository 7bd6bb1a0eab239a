/* A hash table from words other than 0 to pointers. Start one as `WordMap map = {0}`. */
#ifndef MOONSTEP_ENGINE_WORD_MAP_H
#define MOONSTEP_ENGINE_WORD_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct WordEntry {
    uint64_t key;
    void *value;
} WordEntry;

typedef struct WordMap {
    WordEntry *entries;
    size_t count;
    size_t capacity; /* 0 or a power of two. */
} WordMap;

/* Spreads every bit of a word over the result. */
static inline uint64_t word_mix(uint64_t word) {
    word *= 0x9e3779b97f4a7c15;
    return word ^ word >> 32;
}

/* The key's entry, or the empty one where it belongs. At least half are empty. */
static inline WordEntry *word_map_find(const WordMap *map, uint64_t key) {
    size_t mask = map->capacity - 1;
    size_t slot = word_mix(key) & mask;
    while (map->entries[slot].key != key && map->entries[slot].key != 0) {
        slot = (slot + 1) & mask;
    }
    return &map->entries[slot];
}

/* NULL when the key is absent. */
static inline void *word_map_get(const WordMap *map, uint64_t key) {
    return map->count > 0 ? word_map_find(map, key)->value : NULL;
}

/* False when memory is short. */
bool word_map_set(WordMap *map, uint64_t key, void *value);

void word_map_remove(WordMap *map, uint64_t key);
void word_map_free(WordMap *map);

#endif

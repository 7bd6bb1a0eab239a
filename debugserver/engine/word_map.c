#include "engine/word_map.h"

#include "platform/memory.h"

enum {
    FIRST_CAPACITY = 16,
};

static bool grow(WordMap *map) {
    WordMap larger = {.count = map->count,
                      .capacity = map->capacity ? map->capacity * 2 : FIRST_CAPACITY};
    larger.entries = memory_allocate_cleared(larger.capacity * sizeof(WordEntry));
    if (!larger.entries) {
        return false;
    }
    for (size_t slot = 0; slot < map->capacity; slot++) {
        if (map->entries[slot].key != 0) {
            *word_map_find(&larger, map->entries[slot].key) = map->entries[slot];
        }
    }
    memory_free(map->entries);
    *map = larger;
    return true;
}

bool word_map_set(WordMap *map, uint64_t key, void *value) {
    if (map->count * 2 >= map->capacity && !grow(map)) {
        return false;
    }
    WordEntry *entry = word_map_find(map, key);
    map->count += entry->key == 0;
    *entry = (WordEntry){key, value};
    return true;
}

void word_map_remove(WordMap *map, uint64_t key) {
    WordEntry *entry = map->count > 0 ? word_map_find(map, key) : NULL;
    if (!entry || entry->key == 0) {
        return;
    }
    *entry = (WordEntry){0};
    map->count--;
    /* Those that probed past it must not be cut off by the gap. */
    size_t mask = map->capacity - 1;
    size_t slot = (size_t)(entry - map->entries + 1) & mask;
    for (; map->entries[slot].key != 0; slot = (slot + 1) & mask) {
        WordEntry moved = map->entries[slot];
        map->entries[slot] = (WordEntry){0};
        *word_map_find(map, moved.key) = moved;
    }
}

void word_map_free(WordMap *map) {
    memory_free(map->entries);
    *map = (WordMap){0};
}

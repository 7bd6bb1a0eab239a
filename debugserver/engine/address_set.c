#include "engine/address_set.h"

#include <limits.h>

#include "platform/memory.h"

enum {
    BYTES_PER_BIT = 8,
    REGION_BYTES = 256 << 10,
};

/* A WordMap has no key 0. */
static uint64_t region_of(uintptr_t address) {
    return address / REGION_BYTES + 1;
}

static size_t bit_of(uintptr_t address) {
    return address % REGION_BYTES / BYTES_PER_BIT;
}

/* NULL if the region has no member. */
static uint8_t *find_bits(AddressSet *set, uintptr_t address) {
    if (set->last_region != region_of(address)) {
        set->last_region = region_of(address);
        set->last_bits = word_map_get(&set->regions, set->last_region);
    }
    return set->last_bits;
}

bool address_set_has(AddressSet *set, uintptr_t address) {
    const uint8_t *bits = find_bits(set, address);
    return bits && (bits[bit_of(address) / CHAR_BIT] >> bit_of(address) % CHAR_BIT & 1);
}

bool address_set_add(AddressSet *set, uintptr_t address) {
    uint8_t *bits = find_bits(set, address);
    if (!bits) {
        bits = memory_allocate_cleared(REGION_BYTES / BYTES_PER_BIT / CHAR_BIT);
        if (!bits || !word_map_set(&set->regions, region_of(address), bits)) {
            memory_free(bits);
            return false;
        }
        set->last_bits = bits;
    }
    bits[bit_of(address) / CHAR_BIT] |= 1U << bit_of(address) % CHAR_BIT;
    return true;
}

void address_set_free(AddressSet *set) {
    for (size_t slot = 0; slot < set->regions.capacity; slot++) {
        memory_free(set->regions.entries[slot].value);
    }
    word_map_free(&set->regions);
    *set = (AddressSet){0};
}

/* A set of the addresses of objects, which takes one bit for each 8 bytes of the memory that they
 * lie in. Start one as `AddressSet set = {0}`. One thread at a time may use it. */
#ifndef MOONSTEP_ENGINE_ADDRESS_SET_H
#define MOONSTEP_ENGINE_ADDRESS_SET_H

#include "engine/word_map.h"

typedef struct AddressSet {
    WordMap regions;      /* The bits of each region, by its number. */
    uint64_t last_region; /* Objects that refer to each other tend to be close. */
    uint8_t *last_bits;
} AddressSet;

/* Addresses within the same 8 bytes count as one. */
bool address_set_has(AddressSet *set, uintptr_t address);

/* False when memory is short. */
bool address_set_add(AddressSet *set, uintptr_t address);

void address_set_free(AddressSet *set);

#endif

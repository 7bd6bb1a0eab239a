/* Hashing and comparing short runs of bytes, with no call. Any thread may call these. */
#ifndef MOONSTEP_NUMBER_BYTES_H
#define MOONSTEP_NUMBER_BYTES_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* 2^64 divided by the golden ratio: multiplying by it spreads any pattern of bits. */
#define GOLDEN_RATIO 0x9e3779b97f4a7c15U

__attribute__((always_inline)) static inline uint64_t read_word(const char *bytes, size_t size) {
    uint64_t word = 0;
    memcpy(&word, bytes, size);
    return word;
}

__attribute__((always_inline)) static inline uint64_t fold_product(uint64_t left, uint64_t right) {
    __uint128_t product = (__uint128_t)left * right;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Takes 16 bytes a round. The last round may overlap the one before. */
__attribute__((always_inline)) static inline uint32_t bytes_hash(uint64_t seed, const char *bytes,
                                                                 size_t length) {
    uint64_t state = seed + length * GOLDEN_RATIO;
    const char *end = bytes + length;
    uint64_t first = 0;
    uint64_t last = 0;
    if (length >= 8) {
        for (; end - bytes > 16; bytes += 16) {
            state = fold_product(read_word(bytes, 8) ^ seed, read_word(bytes + 8, 8) ^ state);
        }
        first = read_word(length >= 16 ? end - 16 : bytes, 8);
        last = read_word(end - 8, 8);
    } else if (length >= 4) {
        first = read_word(bytes, 4);
        last = read_word(end - 4, 4);
    } else if (length > 0) {
        first = read_word(bytes, 1) | read_word(bytes + length / 2, 1) << 8;
        last = read_word(end - 1, 1);
    }
    return (uint32_t)fold_product(fold_product(first ^ seed, last ^ state), GOLDEN_RATIO);
}

/* It branches on the length as the hash does, so after that the processor predicts it. */
__attribute__((always_inline)) static inline bool bytes_equal(const char *left, const char *right,
                                                              size_t length) {
    uint64_t difference = 0;
    if (length >= 8) {
        for (size_t offset = 0; offset + 8 < length; offset += 8) {
            difference |= read_word(left + offset, 8) ^ read_word(right + offset, 8);
        }
        difference |= read_word(left + length - 8, 8) ^ read_word(right + length - 8, 8);
    } else if (length >= 4) {
        difference = (read_word(left, 4) ^ read_word(right, 4)) |
                     (read_word(left + length - 4, 4) ^ read_word(right + length - 4, 4));
    } else if (length > 0) {
        difference = (uint8_t)((left[0] ^ right[0]) | (left[length / 2] ^ right[length / 2]) |
                               (left[length - 1] ^ right[length - 1]));
    }
    return difference == 0;
}

#endif

/* A quick hash of names and file contents: FNV-1a. It only saves comparisons and notices edits, so
 * it need not resist an attacker. */
#ifndef MOONSTEP_TEXT_HASH_H
#define MOONSTEP_TEXT_HASH_H

#include <stddef.h>
#include <stdint.h>

static inline uint64_t hash_bytes(const char *bytes, size_t length) {
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t index = 0; index < length; index++) {
        hash = (hash ^ (unsigned char)bytes[index]) * 0x100000001b3;
    }
    return hash;
}

#endif

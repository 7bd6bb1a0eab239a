/* A quick hash of names and file contents: FNV-1a. It only saves comparisons and notices edits, so
 * it need not resist an attacker. */
#ifndef MOONSTEP_TEXT_HASH_H
#define MOONSTEP_TEXT_HASH_H

#include <stddef.h>
#include <stdint.h>

#include "text/encoding.h"

enum {
    /* Neither side reads a larger script or source map, so it is not served, watched or compared.
     */
    SOURCE_FILE_LIMIT = 64 << 20,
};

#define HASH_START UINT64_C(0xcbf29ce484222325)

static inline uint64_t hash_add(uint64_t hash, char byte) {
    return (hash ^ (unsigned char)byte) * 0x100000001b3;
}

static inline uint64_t hash_bytes(const char *bytes, size_t length) {
    uint64_t hash = HASH_START;
    for (size_t index = 0; index < length; index++) {
        hash = hash_add(hash, bytes[index]);
    }
    return hash;
}

/* A file's fingerprint, which a checkout on Windows shares with one elsewhere. */
static inline uint64_t hash_code(const char *bytes, size_t length) {
    uint64_t hash = HASH_START;
    for (size_t index = byte_order_mark_length(bytes, length); index < length; index++) {
        if (bytes[index] != '\r' || index + 1 == length || bytes[index + 1] != '\n') {
            hash = hash_add(hash, bytes[index]);
        }
    }
    return hash;
}

#endif

/* Writes the numbers, texts and values of a snapshot, and cuts its sections into pieces.
 *
 * All sections are open at once, and the output needs no seeking. It allocates nothing and takes no
 * lock, so a forked copy may use it. One thread at a time may use an encoder.
 */
#ifndef MOONSTEP_SNAPSHOTS_ENCODER_H
#define MOONSTEP_SNAPSHOTS_ENCODER_H

#include <stdbool.h>

#include "snapshots/format.h"

enum {
    WRITTEN_PIECE_SIZE = 64 << 10,
    LONGEST_NUMBER = 10,
};

/* Gives NULL, or why the bytes cannot be written. */
typedef const char *SnapshotSink(void *context, const void *bytes, size_t length);

typedef struct SectionWriter {
    struct SnapshotEncoder *encoder;
    uint8_t *next;
    uint8_t piece[WRITTEN_PIECE_SIZE];
} SectionWriter;

/* After a failure it takes more input, and drops it. It is too large for a stack. */
typedef struct SnapshotEncoder {
    SnapshotSink *sink;
    void *context;
    const char *secret; /* Asterisks replace it in every text. It may be NULL. */
    uint64_t size_limit;
    uint64_t size;
    const char *failure; /* The first. */
    SectionWriter sections[SECTION_COUNT];
} SnapshotEncoder;

/* The caller has set the first four members, and cleared the others. */
void encoder_begin(SnapshotEncoder *encoder);

/* Gives NULL, or why the snapshot is not whole. */
const char *encoder_end(SnapshotEncoder *encoder);

void encoder_fail(SnapshotEncoder *encoder, const char *reason);
void encoder_flush(SectionWriter *section);

static inline void encode_number(SectionWriter *section, uint64_t number) {
    if (section->piece + WRITTEN_PIECE_SIZE - section->next < LONGEST_NUMBER) {
        encoder_flush(section);
    }
    uint8_t *next = section->next;
    for (; number >= 0x80; number >>= 7) {
        *next++ = (uint8_t)(number | 0x80);
    }
    *next++ = (uint8_t)number;
    section->next = next;
}

/* Small numbers of either sign become small ones. */
static inline uint64_t fold_sign(int64_t number) {
    return (uint64_t)number << 1 ^ (number < 0 ? UINT64_MAX : 0);
}

void encode_bytes(SectionWriter *section, const void *bytes, size_t length);
void encode_text(SectionWriter *section, const char *bytes, size_t length);

/* ---- Values ---- */

static inline void encode_tagged(SectionWriter *section, unsigned kind, uint64_t number) {
    encode_number(section, number << ENCODED_KIND_BITS | kind);
}

static inline void encode_special(SectionWriter *section, SpecialValue special) {
    encode_tagged(section, ENCODED_SPECIAL, special);
}

/* For the special values that have eight bytes. */
void encode_wide(SectionWriter *section, SpecialValue special, uint64_t bits);

static inline void encode_integer(SectionWriter *section, int64_t integer) {
    if (fold_sign(integer) <= UINT64_MAX >> ENCODED_KIND_BITS) {
        encode_tagged(section, ENCODED_INTEGER, fold_sign(integer));
    } else {
        encode_wide(section, SPECIAL_INTEGER, (uint64_t)integer);
    }
}

#endif

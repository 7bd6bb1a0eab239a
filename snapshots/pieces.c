#include "snapshots/pieces.h"

#include <string.h>

static const char CUT[] = "it is cut short, or something was added to its end";
static const char DAMAGED[] = "it is damaged: a checksum is wrong";

uint32_t snapshot_checksum(const uint8_t *bytes, size_t length) {
    enum {
        MODULUS = 65521,
        LONGEST_RUN = 5552, /* After more, a sum could overflow. */
    };
    uint32_t low = 1;
    uint32_t high = 0;
    for (size_t start = 0; start < length; start += LONGEST_RUN) {
        size_t end = length - start < LONGEST_RUN ? length : start + LONGEST_RUN;
#pragma GCC unroll 8
        for (size_t index = start; index < end; index++) {
            low += bytes[index];
            high += low;
        }
        low %= MODULUS;
        high %= MODULUS;
    }
    return high << 16 | low;
}

const char *pieces_check_ends(const PieceInput *input) {
    uint8_t header[SNAPSHOT_HEADER_SIZE] = {0};
    size_t length = input->size < sizeof header ? (size_t)input->size : sizeof header;
    if (length == 0) {
        return "it is empty";
    }
    if (!input->read(input->context, 0, header, length)) {
        return "it cannot be read";
    }
    if (memcmp(header, SNAPSHOT_MAGIC,
               length < SNAPSHOT_MAGIC_SIZE ? length : SNAPSHOT_MAGIC_SIZE) != 0) {
        return "it is not a Moonstep snapshot";
    }
    if (input->size < SNAPSHOT_HEADER_SIZE + LAST_PIECE_SIZE) {
        return CUT;
    }
    if (snapshot_load_fixed(header + SNAPSHOT_MAGIC_SIZE, 4) != SNAPSHOT_VERSION) {
        return "its format is of a version that this release does not know: update Moonstep";
    }
    if (input->size > SNAPSHOT_SIZE_LIMIT) {
        return "it is larger than " SNAPSHOT_SIZE_LIMIT_TEXT ", which no snapshot is";
    }
    uint8_t last[LAST_PIECE_SIZE];
    bool is_whole = input->read(input->context, input->size - sizeof last, last, sizeof last) &&
                    memcmp(last, LAST_PIECE_TAG, SNAPSHOT_TAG_SIZE) == 0 &&
                    snapshot_load_fixed(last + PIECE_HEADER_SIZE, 8) == input->size;
    return is_whole ? NULL : CUT;
}

static Text *find_section(const uint8_t *tag, Text sections[SECTION_COUNT]) {
    static const char *const tags[] = SNAPSHOT_TAGS;
    for (int section = 0; section < SECTION_COUNT; section++) {
        if (memcmp(tag, tags[section], SNAPSHOT_TAG_SIZE) == 0) {
            return &sections[section];
        }
    }
    return NULL;
}

/* Moves `offset` past the piece. */
static const char *read_piece(const PieceInput *input, uint64_t *offset, Text *sections) {
    uint8_t header[PIECE_HEADER_SIZE];
    if (!input->read(input->context, *offset, header, sizeof header)) {
        return CUT;
    }
    size_t length = (size_t)snapshot_load_fixed(header + SNAPSHOT_TAG_SIZE, 4);
    uint64_t start = *offset + sizeof header;
    *offset = start + length;
    if (length > PIECE_SIZE_LIMIT || *offset > input->size - LAST_PIECE_SIZE) {
        return "it is damaged: a piece has an impossible length";
    }
    Text *section = find_section(header, sections);
    if (!section) {
        return header[0] >= 'a' && header[0] <= 'z'
                   ? NULL
                   : "it is damaged, or has a section that only a later release can read";
    }
    uint8_t *bytes = (uint8_t *)text_extend(section, length);
    if (!bytes) {
        return "there is not enough memory";
    }
    if (!input->read(input->context, start, bytes, length)) {
        return CUT;
    }
    uint64_t checksum = snapshot_load_fixed(header + SNAPSHOT_TAG_SIZE + 4, 4);
    return snapshot_checksum(bytes, length) == checksum ? NULL : DAMAGED;
}

const char *pieces_read(const PieceInput *input, Text sections[SECTION_COUNT]) {
    const char *problem = pieces_check_ends(input);
    for (uint64_t offset = SNAPSHOT_HEADER_SIZE;
         !problem && offset < input->size - LAST_PIECE_SIZE;) {
        problem = read_piece(input, &offset, sections);
    }
    return problem;
}

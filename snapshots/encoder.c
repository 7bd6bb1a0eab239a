#include "snapshots/encoder.h"

#include <string.h>

void encoder_fail(SnapshotEncoder *encoder, const char *reason) {
    if (!encoder->failure) {
        encoder->failure = reason;
    }
}

static void emit(SnapshotEncoder *encoder, const uint8_t *bytes, size_t length) {
    encoder->size += length;
    if (encoder->size > encoder->size_limit) {
        encoder_fail(encoder, "the snapshot would be larger than its limit");
    }
    if (!encoder->failure) {
        encoder->failure = encoder->sink(encoder->context, bytes, length);
    }
}

/* The piece starts with room for its header. */
static void emit_piece(SnapshotEncoder *encoder, const char *tag, uint8_t *piece, size_t size) {
    size_t length = size - PIECE_HEADER_SIZE;
    memcpy(piece, tag, SNAPSHOT_TAG_SIZE);
    snapshot_store_fixed(piece + SNAPSHOT_TAG_SIZE, length, 4);
    snapshot_store_fixed(piece + SNAPSHOT_TAG_SIZE + 4,
                         snapshot_checksum(piece + PIECE_HEADER_SIZE, length), 4);
    emit(encoder, piece, size);
}

void encoder_flush(SectionWriter *section) {
    static const char *const tags[] = SNAPSHOT_TAGS;
    SnapshotEncoder *encoder = section->encoder;
    emit_piece(encoder, tags[section - encoder->sections], section->piece,
               (size_t)(section->next - section->piece));
    section->next = section->piece + PIECE_HEADER_SIZE;
}

void encoder_begin(SnapshotEncoder *encoder) {
    for (SectionWriter *section = encoder->sections; section < encoder->sections + SECTION_COUNT;
         section++) {
        section->encoder = encoder;
        section->next = section->piece + PIECE_HEADER_SIZE;
    }
    uint8_t header[SNAPSHOT_HEADER_SIZE] = SNAPSHOT_MAGIC;
    snapshot_store_fixed(header + SNAPSHOT_MAGIC_SIZE, SNAPSHOT_VERSION, 4);
    emit(encoder, header, sizeof header);
}

const char *encoder_end(SnapshotEncoder *encoder) {
    for (int section = 0; section < SECTION_COUNT; section++) {
        encoder_flush(&encoder->sections[section]);
    }
    uint8_t piece[LAST_PIECE_SIZE];
    snapshot_store_fixed(piece + PIECE_HEADER_SIZE, encoder->size + sizeof piece, 8);
    emit_piece(encoder, LAST_PIECE_TAG, piece, sizeof piece);
    return encoder->failure;
}

void encode_bytes(SectionWriter *section, const void *bytes, size_t length) {
    for (const uint8_t *next = bytes; length > 0 && !section->encoder->failure;) {
        size_t room = (size_t)(section->piece + WRITTEN_PIECE_SIZE - section->next);
        size_t count = length < room ? length : room;
        memcpy(section->next, next, count);
        section->next += count;
        next += count;
        length -= count;
        if (length > 0) {
            encoder_flush(section);
        }
    }
}

void encode_text(SectionWriter *section, const char *bytes, size_t length) {
    encode_number(section, length);
    const char *secret = section->encoder->secret;
    size_t secret_length = secret ? strlen(secret) : 0;
    const char *found;
    while (secret_length > 0 && (found = memmem(bytes, length, secret, secret_length))) {
        encode_bytes(section, bytes, (size_t)(found - bytes));
        for (size_t count = 0; count < secret_length; count++) {
            encode_bytes(section, "*", 1);
        }
        length -= (size_t)(found - bytes) + secret_length;
        bytes = found + secret_length;
    }
    encode_bytes(section, bytes, length);
}

void encode_wide(SectionWriter *section, SpecialValue special, uint64_t bits) {
    uint8_t bytes[1 + sizeof bits] = {(uint8_t)(special << ENCODED_KIND_BITS | ENCODED_SPECIAL)};
    snapshot_store_fixed(bytes + 1, bits, sizeof bits);
    encode_bytes(section, bytes, sizeof bytes);
}

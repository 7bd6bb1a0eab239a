/* What the readers of the two families of dump formats share. */
#ifndef MOONSTEP_ENGINE_COMPAT_OUTLINE_READER_H
#define MOONSTEP_ENGINE_COMPAT_OUTLINE_READER_H

#include <string.h>

#include "engine/compat/outline.h"
#include "text/array.h"
#include "text/hash.h"

#define LUAJIT_SIGNATURE "\033LJ"

typedef struct Reader {
    const unsigned char *start;
    const unsigned char *next;
    const unsigned char *end;
    bool failed; /* Then every read gives 0. */
    ARRAY(int) lines;
    ARRAY(OutlineLocal) locals;
    ARRAY(uint64_t) upvalues;
    ARRAY(uint64_t) strings; /* The hash of each so far, since Lua 5.5 writes a string once. */
    uint64_t hash;
    void (*visit)(void *context, const Outline *outline);
    void *context;
} Reader;

enum {
    INSTRUCTION_SIZE = 4,
};

static inline const unsigned char *take(Reader *reader, size_t size) {
    if (reader->failed || size > (size_t)(reader->end - reader->next)) {
        reader->failed = true;
        return NULL;
    }
    reader->next += size;
    return reader->next - size;
}

static inline void read_raw(Reader *reader, void *value, size_t size) {
    const unsigned char *bytes = take(reader, size);
    if (bytes) {
        memcpy(value, bytes, size);
    }
}

static inline unsigned read_byte(Reader *reader) {
    const unsigned char *byte = take(reader, 1);
    return byte ? *byte : 0;
}

static inline void add_line(Reader *reader, int line) {
    reader->failed |= !ARRAY_PUSH(&reader->lines, line);
}

static inline void add_hash(Reader *reader, uint64_t hash) {
    reader->hash = hash_bytes((const char *)&reader->hash, sizeof reader->hash) + hash;
}

static inline uint64_t take_hash(Reader *reader, size_t size) {
    const char *bytes = (const char *)take(reader, size);
    return bytes ? hash_bytes(bytes, size) : 0;
}

static inline void add_upvalue(Reader *reader, uint64_t hash) {
    add_hash(reader, hash);
    reader->failed |= !ARRAY_PUSH(&reader->upvalues, hash);
}

static inline void finish_function(Reader *reader, Outline outline) {
    outline.lines = reader->lines.items;
    outline.line_count = reader->lines.count;
    outline.upvalues = reader->upvalues.items;
    outline.upvalue_count = reader->upvalues.count;
    outline.locals = reader->locals.items;
    outline.local_count = reader->locals.count;
    outline.hash = reader->hash;
    if (!reader->failed) {
        reader->visit(reader->context, &outline);
    }
    reader->upvalues.count = 0;
    reader->lines.count = 0;
    reader->locals.count = 0;
}

void outline_read_puc(Reader *reader);
void outline_read_luajit(Reader *reader);

#endif

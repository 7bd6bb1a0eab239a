/* Reads the memory of a running process through a cache. One thread at a time may use a reader.
 *
 * What cannot be read gives zeros, which no check of a structure accepts.
 */
#ifndef MOONSTEP_STACKS_READER_H
#define MOONSTEP_STACKS_READER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "platform/process_memory.h"

typedef struct MemoryReader MemoryReader;

/* NULL when memory is short. */
MemoryReader *reader_create(int pid);
void reader_destroy(MemoryReader *reader);

/* From now on it shows the memory as it is now, or later. */
void reader_refresh(MemoryReader *reader);

bool reader_copy(MemoryReader *reader, uint64_t address, void *bytes, size_t size);

/* As process_visit_heap, in a buffer of the reader's. */
int reader_visit_heap(MemoryReader *reader, HeapVisit heap);

static inline uint8_t reader_byte(MemoryReader *reader, uint64_t address) {
    uint8_t byte;
    reader_copy(reader, address, &byte, sizeof byte);
    return byte;
}

static inline int32_t reader_int(MemoryReader *reader, uint64_t address) {
    int32_t number;
    reader_copy(reader, address, &number, sizeof number);
    return number;
}

static inline uint64_t reader_word(MemoryReader *reader, uint64_t address) {
    uint64_t word;
    reader_copy(reader, address, &word, sizeof word);
    return word;
}

#endif

#include "stacks/reader.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* A line lies within one page, so it can be read whole or not at all. */
    LINE_SIZE = 1024,
    /* Their copies fit the processor's own cache, which also serves a pass over the heap. */
    LINE_COUNT = 256,
    /* The copies are out of alignment, so that no search of this process takes one for an object.
     */
    MISALIGNMENT = 1,
};

struct MemoryReader {
    int pid;
    struct {
        uint64_t address;
        uint32_t generation;
        bool is_readable;
    } lines[LINE_COUNT];
    uint32_t generation;
    unsigned char *bytes; /* Of each line in turn. */
};

MemoryReader *reader_create(int pid) {
    MemoryReader *reader = malloc(sizeof *reader);
    unsigned char *bytes = malloc((size_t)LINE_COUNT * LINE_SIZE + MISALIGNMENT);
    if (!reader || !bytes) {
        free(reader);
        free(bytes);
        return NULL;
    }
    *reader = (MemoryReader){.pid = pid, .generation = 1, .bytes = bytes + MISALIGNMENT};
    return reader;
}

void reader_destroy(MemoryReader *reader) {
    if (reader) {
        free(reader->bytes - MISALIGNMENT);
        free(reader);
    }
}

void reader_refresh(MemoryReader *reader) {
    reader->generation++;
}

static const unsigned char *load_line(MemoryReader *reader, uint64_t address) {
    uint64_t number = address / LINE_SIZE;
    size_t index = (number + number / LINE_COUNT) % LINE_COUNT;
    unsigned char *bytes = reader->bytes + index * LINE_SIZE;
    if (reader->lines[index].address != address ||
        reader->lines[index].generation != reader->generation) {
        reader->lines[index].address = address;
        reader->lines[index].generation = reader->generation;
        reader->lines[index].is_readable =
            address != 0 && process_read(reader->pid, address, bytes, LINE_SIZE) == 0;
    }
    return reader->lines[index].is_readable ? bytes : NULL;
}

bool reader_copy(MemoryReader *reader, uint64_t address, void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        size_t offset = (address + done) % LINE_SIZE;
        size_t count = size - done < LINE_SIZE - offset ? size - done : LINE_SIZE - offset;
        const unsigned char *line = load_line(reader, address + done - offset);
        if (!line) {
            memset(bytes, 0, size);
            return false;
        }
        memcpy((char *)bytes + done, line + offset, count);
        done += count;
    }
    return true;
}

int reader_visit_heap(MemoryReader *reader, HeapVisit heap) {
    heap.buffer = reader->bytes;
    heap.buffer_size = (size_t)LINE_COUNT * LINE_SIZE;
    int status = process_visit_heap(reader->pid, &heap);
    reader_refresh(reader);
    return status;
}

/* Reads another process, or this one, without stopping it or changing it. Any thread may call
 * these.
 *
 * Those that can fail give 0 or a libuv error, which is UV_ENOSYS on Windows.
 */
#ifndef MOONSTEP_PLATFORM_PROCESS_MEMORY_H
#define MOONSTEP_PLATFORM_PROCESS_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    /* In place of a pid. */
    PROCESS_SELF = 0,
    REFUSAL_CAPACITY = 512,
};

/* All of the bytes, or none. */
int process_read(int pid, uint64_t address, void *bytes, size_t size);

/* As much of a text as fits and can be read, with a NUL after it. */
static inline void process_read_string(int pid, uint64_t address, char *text, size_t capacity) {
    size_t length = 0;
    while (length + 1 < capacity && process_read(pid, address + length, &text[length], 1) == 0 &&
           text[length]) {
        length++;
    }
    text[length] = '\0';
}

/* Whether the system lets this process read that one. */
int process_check_access(int pid);

/* Words the error of a call that reads or traces the process, with its cause and the remedy. */
void process_explain_refusal(int pid, int status, char reason[REFUSAL_CAPACITY]);

typedef struct MemoryRegion {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    uint64_t inode; /* 0 unless it maps a file. */
    const char *path;
    bool is_writable;
    bool is_executable;
    bool is_shared;
} MemoryRegion;

/* Calls `visit` for each readable region, by rising address. */
int process_visit_regions(int pid, void (*visit)(void *context, const MemoryRegion *region),
                          void *context);

/* Calls `visit` with copies of all the memory that an allocator may have handed out. It leaves out
 * the pages that were never used, and the `buffer` that the copies are made in. Pieces that meet
 * share `overlap` bytes, so that no object of that size is only ever seen in part. */
typedef struct HeapVisit {
    void (*visit)(void *context, uint64_t address, const unsigned char *bytes, size_t size);
    void *context;
    unsigned char *buffer;
    size_t buffer_size;
    size_t overlap;
} HeapVisit;

int process_visit_heap(int pid, const HeapVisit *heap);

#endif

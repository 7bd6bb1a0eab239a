/* Pages of memory, and advice about them that the system may ignore. Any thread may call these. */
#ifndef MOONSTEP_PLATFORM_MEMORY_H
#define MOONSTEP_PLATFORM_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

/* A block that is aligned to its own size, which is a power of two. NULL if memory is short. */
void *memory_allocate_aligned(size_t size);
void memory_free_aligned(void *block);

/* All of these pages will be written soon, so one call is cheaper than their page faults. */
void memory_populate(void *pages, size_t size);

/* These pages are used together, and are aligned for a huge page. */
void memory_prefer_huge_pages(void *pages, size_t size);

/* Whether the process's limits leave room for this many more bytes. Nothing is touched. */
bool memory_has_room(size_t size);

/* `realloc` and `calloc`. These and the next also work in a forked copy: see process_copy.h. */
void *memory_resize(void *block, size_t old_size, size_t new_size);
void *memory_allocate_cleared(size_t size);

/* `free` for a block that may be large. Once glibc has freed one that it had mapped, it keeps later
 * ones on its heap, where they may stay out of any other allocator's reach. */
void memory_free(void *block);

/* Returns to the system what `free` has kept, so that other allocators can have it. */
void memory_trim(void);

/* Tells the calling thread from all that run beside it, in one instruction. NULL on a system whose
 * malloc costs the same with one thread as with several. */
static inline const void *memory_thread_key(void) {
#ifdef _WIN32
    return NULL;
#else
    return __builtin_thread_pointer();
#endif
}

/* These tell AddressSanitizer which parts of a block are free. In other builds they do nothing. */
#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#endif

#endif

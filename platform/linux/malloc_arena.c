#include "platform/linux/malloc_arena.h"

#include <errno.h>
#include <link.h>
#include <stdint.h>

#include "platform/readable.h"

enum {
    /* An arena is a few words, a pair of links for each bin, and an ArenaEnd. */
    BIN_WORDS = 2 * 127,
    MOST_LEADING_WORDS = 24,
    MOST_ARENAS = 4096,
    SMALLEST_ADDRESS = 1 << 16,
};

typedef struct ArenaEnd {
    void *last_bin[2]; /* It is never used, so both links lead to its own header. */
    unsigned bin_map[4];
    void *next; /* All arenas are in one ring. */
    void *next_free;
    atomic_size_t thread_count;
} ArenaEnd;

static ArenaEnd *end_at(void *arena, size_t word) {
    ArenaEnd *end = (ArenaEnd *)((void **)arena + word);
    void *header = (void **)end - 2;
    return end->last_bin[0] == header && end->last_bin[1] == header ? end : NULL;
}

static bool may_be_arena(const void *address) {
    size_t size = (MOST_LEADING_WORDS + BIN_WORDS) * sizeof(void *) + sizeof(ArenaEnd);
    return (uintptr_t)address >= SMALLEST_ADDRESS && (uintptr_t)address % sizeof(void *) == 0 &&
           memory_is_readable(address, size);
}

static bool is_in_ring(void *arena, size_t word) {
    void *member = arena;
    for (int count = 0; count < MOST_ARENAS && may_be_arena(member); count++) {
        const ArenaEnd *end = end_at(member, word);
        member = end ? end->next : NULL;
        if (member == arena) {
            return true;
        }
    }
    return false;
}

/* Gives NULL unless `address` is that of an arena in use. */
static ArenaEnd *find_end(void *address) {
    size_t word_limit = may_be_arena(address) ? BIN_WORDS + MOST_LEADING_WORDS : 0;
    for (size_t word = BIN_WORDS; word < word_limit; word++) {
        ArenaEnd *end = end_at(address, word);
        if (end && end->thread_count > 0 && is_in_ring(address, word)) {
            return end;
        }
    }
    return NULL;
}

static size_t thread_local_size(const struct dl_phdr_info *object) {
    for (size_t index = 0; object->dlpi_tls_data && index < object->dlpi_phnum; index++) {
        if (object->dlpi_phdr[index].p_type == PT_TLS) {
            return object->dlpi_phdr[index].p_memsz;
        }
    }
    return 0;
}

/* From `errno` to each thread's pointer to its arena, or 0. It is kept, since the search takes a
 * lock that a forked child may find held. */
static atomic_ptrdiff_t variable_offset;

static void **arena_variable(void) {
    return (void **)((char *)&errno + variable_offset);
}

/* The C library's thread-local variables are those that include `errno`. */
static int search_object(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size;
    (void)unused;
    void **variables = object->dlpi_tls_data;
    size_t byte_count = thread_local_size(object);
    if ((uintptr_t)&errno - (uintptr_t)variables >= byte_count) {
        return 0;
    }
    for (size_t index = 0; index < byte_count / sizeof(void *); index++) {
        if (find_end(variables[index])) {
            variable_offset = (char *)&variables[index] - (char *)&errno;
        }
    }
    return 1;
}

MallocArena malloc_arena_find(void) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    return (MallocArena){0}; /* A sanitizer has its own malloc, and would report the search. */
#endif
    static atomic_bool has_searched;
    if (!has_searched) {
        dl_iterate_phdr(search_object, NULL);
        has_searched = true;
    }
    ArenaEnd *end = variable_offset ? find_end(*arena_variable()) : NULL;
    return end ? (MallocArena){*arena_variable(), &end->thread_count} : (MallocArena){0};
}

void malloc_arena_join(const MallocArena *arena) {
    if (arena->address && !*arena_variable()) {
        ++*arena->thread_count;
        *arena_variable() = arena->address;
    }
}

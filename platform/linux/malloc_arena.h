/* Lets a thread of ours allocate from the arena of the thread that has started it.
 *
 * glibc reserves 64 MB of address space for each further thread that allocates, which a host that
 * caps its own would lack. Its one setting against that, M_ARENA_MAX, holds for all the host's
 * threads and cannot be taken back. So the new thread is attached to the arena as glibc would do.
 */
#ifndef MOONSTEP_PLATFORM_LINUX_MALLOC_ARENA_H
#define MOONSTEP_PLATFORM_LINUX_MALLOC_ARENA_H

#include <stdatomic.h>
#include <stddef.h>

typedef struct MallocArena {
    void *address;               /* NULL where the C library has none that we recognise. */
    atomic_size_t *thread_count; /* The arena's own, which glibc lowers when a thread leaves it. */
} MallocArena;

/* The calling thread's. */
MallocArena malloc_arena_find(void);

/* A new thread calls this first: even the use of a module's thread-local variable allocates. */
void malloc_arena_join(const MallocArena *arena);

#endif

/* The allocator of a forked copy of the process, where malloc may be locked for ever or be the
 * host's own code. It is for this folder alone, and for the copy's one thread. */
#ifndef MOONSTEP_PLATFORM_LINUX_COPY_ARENA_H
#define MOONSTEP_PLATFORM_LINUX_COPY_ARENA_H

#include <stdbool.h>
#include <stddef.h>

/* It never fails, but calls `give_up`, which does not return. */
void copy_arena_begin(void (*give_up)(void *context), void *context);

/* Any thread of any process may ask. */
bool copy_arena_is_in_use(void);

/* Both also take a block from before the fork, and then leave it where it is. */
void *copy_arena_resize(void *block, size_t old_size, size_t new_size);
void copy_arena_free(void *block);

#endif

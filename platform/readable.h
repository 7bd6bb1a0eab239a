/* Asks the system whether memory can be read or written, without the risk of a fault. For any
 * thread. */
#ifndef MOONSTEP_PLATFORM_READABLE_H
#define MOONSTEP_PLATFORM_READABLE_H

#include <stdbool.h>
#include <stddef.h>

/* `size` is at least 1. */
bool memory_is_readable(const void *start, size_t size);
bool memory_is_writable(const void *start, size_t size);

#endif

/* A growable array of any type. Any thread may use one that it owns.
 *
 *     ARRAY(Point) points = {0};
 *     if (!ARRAY_PUSH(&points, point)) { ...out of memory... }
 *     ARRAY_FREE(&points);
 *
 * The macros evaluate `array` more than once. Growth moves the items.
 */
#ifndef MOONSTEP_TEXT_ARRAY_H
#define MOONSTEP_TEXT_ARRAY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#include "platform/memory.h"

#define ARRAY(Type)      \
    struct {             \
        Type *items;     \
        size_t count;    \
        size_t capacity; \
    }

/* Both give false, and change nothing, when memory runs out. */
#define ARRAY_RESERVE(array, wanted)                             \
    array_reserve(&(array)->items, &(array)->capacity, (wanted), \
                  sizeof(__typeof__(*(array)->items)))
#define ARRAY_PUSH(array, ...)                   \
    (ARRAY_RESERVE(array, (array)->count + 1) && \
     ((array)->items[(array)->count] = (__VA_ARGS__), (array)->count++, true))

/* Keeps the order of the other items. */
#define ARRAY_REMOVE(array, index) \
    array_remove((array)->items, &(array)->count, (index), sizeof(__typeof__(*(array)->items)))

#define ARRAY_FREE(array) \
    (memory_free((array)->items), (array)->items = NULL, (array)->count = (array)->capacity = 0)

/* The number of items in a C array of fixed size. */
#define COUNT_OF(fixed) (sizeof(fixed) / sizeof(__typeof__((fixed)[0])))

/* `items_address` is the address of the pointer to the items. */
bool array_reserve(void *items_address, size_t *capacity, size_t wanted, size_t item_size);
void array_remove(void *items, size_t *count, size_t index, size_t item_size);

#endif

#include "text/array.h"

#include <stdint.h>
#include <string.h>

enum {
    FIRST_CAPACITY = 8
};

bool array_reserve(void *items_address, size_t *capacity, size_t wanted, size_t item_size) {
    if (wanted <= *capacity) {
        return true;
    }
    size_t grown = *capacity * 2 + FIRST_CAPACITY;
    if (grown < wanted) {
        grown = wanted;
    }
    /* The pointer is copied as bytes, since its own type is not `void *`. */
    void *items = NULL;
    memcpy(&items, items_address, sizeof items);
    items = grown <= PTRDIFF_MAX / item_size
                ? memory_resize(items, *capacity * item_size, grown * item_size)
                : NULL;
    if (!items) {
        return false;
    }
    memcpy(items_address, &items, sizeof items);
    *capacity = grown;
    return true;
}

void array_remove(void *items, size_t *count, size_t index, size_t item_size) {
    char *item = (char *)items + index * item_size;
    *count -= 1;
    memmove(item, item + item_size, (*count - index) * item_size);
}

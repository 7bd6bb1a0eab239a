#include "bytecode/loader.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

enum {
    FIRST_CAPACITY = 16,
    FIRST_INDEX_SIZE = 64,
};

LoadResult loader_run(Loader *loader, FunctionImage *(*load)(void *context), void *context) {
    jmp_buf escape;
    loader->escape = &escape;
    if (setjmp(escape) == 0) {
        FunctionImage *image = load(context);
        loader->result = (LoadResult){.main = image, .string_count = loader->strings.count};
        /* The caller is about to copy the image, which is when memory peaks. */
        arena_free(loader->arena, loader->string_index.slots,
                   loader->string_index.size * sizeof(HashSlot));
        VECTOR_FREE(loader, loader->strings);
    }
    loader->escape = NULL;
    return loader->result;
}

static _Noreturn void fail_with(Loader *loader, LoadStatus status, const char *message) {
    loader->result = (LoadResult){.status = status, .message = message};
    longjmp(*loader->escape, 1);
}

static void *require_memory(Loader *loader, void *memory) {
    if (!memory) {
        fail_with(loader, LOAD_NO_MEMORY, "not enough memory");
    }
    return memory;
}

void *loader_allocate(Loader *loader, size_t size) {
    return require_memory(loader, arena_allocate(loader->arena, size));
}

void *loader_allocate_block(Loader *loader, size_t size) {
    return require_memory(loader, arena_allocate_block(loader->arena, size));
}

const char *loader_format_list(Loader *loader, const char *format, va_list arguments) {
    va_list copy;
    va_copy(copy, arguments);
    int length = vsnprintf(NULL, 0, format, copy);
    va_end(copy);
    size_t size = length < 0 ? SIZE_MAX : (size_t)length + 1;
    char *text = loader_allocate(loader, size);
    vsnprintf(text, size, format, arguments);
    return text;
}

const char *loader_format(Loader *loader, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = loader_format_list(loader, format, arguments);
    va_end(arguments);
    return text;
}

void loader_fail(Loader *loader, LoadStatus status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *message = loader_format_list(loader, format, arguments);
    va_end(arguments);
    fail_with(loader, status, message);
}

void *loader_grow(Loader *loader, void *items, int *capacity, size_t needed, size_t item_size) {
    size_t old = (size_t)*capacity;
    size_t wanted = needed + old / 2 + FIRST_CAPACITY;
    void *grown = NULL;
    if (wanted <= INT_MAX) {
        grown = arena_resize(loader->arena, items, old * item_size, wanted * item_size);
    }
    *capacity = (int)wanted;
    return require_memory(loader, grown);
}

void *loader_detach(Loader *loader, void *items_address, int *count, int *capacity,
                    size_t item_size) {
    size_t size = (size_t)*count * item_size;
    void *items;
    memcpy(&items, items_address, sizeof items);
    *count = 0;
    /* A small vector keeps its storage, to be filled again. A large one gives it up. */
    if (size == 0) {
        return NULL;
    }
    if (size <= ARENA_SMALL_PIECE) {
        void *piece = loader->room ? loader->room : loader_allocate(loader, size);
        loader->room = loader->room ? loader->room + loader_room_for(size) : NULL;
        return memcpy(piece, items, size);
    }
    items = arena_resize(loader->arena, items, (size_t)*capacity * item_size, size);
    memset(items_address, 0, sizeof items);
    *capacity = 0;
    return require_memory(loader, items);
}

void hash_index_grow(Loader *loader, HashIndex *index) {
    HashIndex old = *index;
    size_t size = old.size ? (size_t)old.size * 2 : FIRST_INDEX_SIZE;
    index->slots = loader_allocate(loader, size <= UINT32_MAX ? size * sizeof(HashSlot) : SIZE_MAX);
    index->size = (uint32_t)size;
    memset(index->slots, 0, size * sizeof(HashSlot));
    for (uint32_t position = 0; position < old.size; position++) {
        if (!old.slots[position].item) {
            continue;
        }
        HashSlot *slot = &index->slots[old.slots[position].hash & (size - 1)];
        while (slot->item) {
            slot = hash_index_next(index, slot);
        }
        *slot = old.slots[position];
    }
    arena_free(loader->arena, old.slots, old.size * sizeof(HashSlot));
}

const ImageString *loader_intern(Loader *loader, const char *bytes, size_t length) {
    HashIndex *index = &loader->string_index;
    uint32_t hash = bytes_hash(loader_hash(loader, 0, 0), bytes, length);
    HashSlot *slot = hash_index_first(loader, index, loader->strings.count, hash);
    for (; slot->item; slot = hash_index_next(index, slot)) {
        if (slot->hash != hash) {
            continue;
        }
        const ImageString *known = loader->strings.items[slot->item - 1];
        if (known->length == length && bytes_equal(known->bytes, bytes, length)) {
            return known;
        }
    }
    ImageString *string = loader_allocate(loader, sizeof *string + length + 1);
    char *copy = memcpy(string + 1, bytes, length);
    copy[length] = '\0';
    *string = (ImageString){.bytes = copy, .length = length, .index = loader->strings.count};
    *VECTOR_ADD(loader, loader->strings) = string;
    *slot = (HashSlot){.hash = hash, .item = loader->strings.count};
    return string;
}

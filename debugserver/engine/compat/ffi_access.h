/* The memory that LuaJIT's FFI is about to touch, and whether that would crash or corrupt the
 * program. It runs none of the program's code.
 *
 * Only the OS thread that is running the state may call these. They can raise.
 */
#ifndef MOONSTEP_ENGINE_COMPAT_FFI_ACCESS_H
#define MOONSTEP_ENGINE_COMPAT_FFI_ACCESS_H

#include <stdint.h>

#include "engine/compat/ffi_type.h"

/* The memory that indexing a value reaches. */
typedef struct FfiRegion {
    FfiKind kind; /* A pointer, an array, a record, or something that has no members. */
    uintptr_t address;
    size_t size;     /* Of an array or a record. */
    bool is_owned;   /* The memory is the value's own, so nothing lies past its size. */
    FfiType element; /* A record is its own. */
} FfiRegion;

FfiRegion ffi_access_region(lua_State *thread, int index);

static inline bool ffi_region_has_fields(const FfiRegion *region) {
    return region->kind != FFI_ARRAY && region->element.kind == FFI_RECORD;
}

/* The number of bytes before the first NUL, before memory that cannot be read, or up to `limit`. */
size_t ffi_access_text_length(uintptr_t address, size_t limit);

/* Why `object[key]` must not be read, or NULL. Both indexes are absolute. */
const char *ffi_access_refuse_read(lua_State *thread, int object, int key);

/* At the event of a call to C: why it must not be made, or NULL.
 * What a C function does with the pointers that it is given cannot be known. */
const char *ffi_access_refuse_call(lua_State *thread, lua_Debug *event);

#endif

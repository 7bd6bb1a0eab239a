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

/* The same for `object[key] = value`. */
const char *ffi_access_refuse_store(lua_State *thread, int object, int key, int value);

const char *ffi_access_refuse_bytes(uintptr_t address, size_t size);

/* Why that many bytes must not be written where the value points, or NULL. */
const char *ffi_access_refuse_target(lua_State *thread, int index, size_t length);

/* Using a reference reads what it refers to: always a number or a pointer, and a record or an array
 * where it is copied. */
const char *ffi_access_refuse_reference(lua_State *thread, int index, bool is_copied);

/* Why the values from `first` to `last` do not fit a new object of variable length, or NULL. */
const char *ffi_access_refuse_initializers(lua_State *thread, FfiType type, size_t size, int first,
                                           int last);

static inline bool ffi_is_cdata(lua_State *thread, int index) {
    return lua_type(thread, index) == COMPAT_TYPE_CDATA;
}

/* What a library function gives for the values on top of the stack replaces them, or else nil. */
void ffi_access_apply(lua_State *thread, const char *library, const char *name, int count);

/* These give false if the FFI will not take the value for one. It must be no bad reference. */
bool ffi_access_to_integer(lua_State *thread, int index, int64_t *integer);
bool ffi_access_to_address(lua_State *thread, int index, uintptr_t *address);

#endif

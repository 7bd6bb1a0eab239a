/* The arrays and structs that evaluated code has used lately. A pointer does not say what it points
 * into, but one that the code has just made from such an object can be recognized by its address.
 *
 * Only the OS thread that is running the state may call these. They can raise.
 */
#ifndef MOONSTEP_ENGINE_COMPAT_FFI_ALLOCATIONS_H
#define MOONSTEP_ENGINE_COMPAT_FFI_ALLOCATIONS_H

#include <stdint.h>

#include "engine/compat/compat.h"

typedef struct FfiSpan {
    uintptr_t start;
    size_t size;
} FfiSpan;

static inline bool ffi_span_holds(FfiSpan span, uintptr_t address, size_t size) {
    size_t offset = address - span.start;
    return offset <= span.size && size <= span.size - offset;
}

/* The object at the absolute index owns this memory. It is not kept alive. */
void ffi_allocations_add(lua_State *thread, int object, FfiSpan memory);

/* Arithmetic makes one pointer from another. The result belongs to the same object, even where it
 * lies outside it. */
void ffi_allocations_derive(lua_State *thread, uintptr_t pointer, uintptr_t result);

/* Finds the memory of the object that a pointer belongs to. */
bool ffi_allocations_find(lua_State *thread, uintptr_t pointer, FfiSpan *memory);

#endif

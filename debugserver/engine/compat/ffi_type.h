/* LuaJIT's C types, as ffi.typeinfo describes them. It runs none of the program's code.
 *
 * Only the OS thread that is running the state may call these. They can raise.
 */
#ifndef MOONSTEP_ENGINE_COMPAT_FFI_TYPE_H
#define MOONSTEP_ENGINE_COMPAT_FFI_TYPE_H

#include "engine/compat/compat.h"

typedef enum FfiKind {
    FFI_UNKNOWN, /* This LuaJIT does not say. */
    FFI_OPAQUE,  /* Void, or a type as a value. */
    FFI_FUNCTION,
    FFI_NUMBER,
    FFI_CHARACTER,
    FFI_RECORD,
    FFI_POINTER,
    FFI_REFERENCE,
    FFI_ARRAY,
} FfiKind;

typedef struct FfiType {
    FfiKind kind;
    int id;
    int target;       /* The type of what it points to, or of its elements. */
    size_t size;      /* 0 if it is not known. */
    bool is_by_value; /* An array that is used as a number is: a complex number or a vector. */
} FfiType;

FfiType ffi_type_of(lua_State *thread, int index);
FfiType ffi_type_find(lua_State *thread, int id);

/* Pushes a table with a record's field names, in order and as keys, and gives their number. */
int ffi_type_push_fields(lua_State *thread, int id);

/* A field or an element. A bit field stands for the whole number that holds it. */
typedef struct FfiMember {
    FfiType type;
    size_t offset;
} FfiMember;

/* Finds the record's field whose name is at the absolute index `key`. */
bool ffi_type_find_field(lua_State *thread, int id, int key, FfiMember *field);

/* Finds the array with no length that ends a record. */
bool ffi_type_find_open_array(lua_State *thread, int id, FfiMember *field);

#endif

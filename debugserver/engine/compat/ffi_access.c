#include "engine/compat/ffi_access.h"

#include <math.h>
#include <string.h>

#include "platform/readable.h"
#include "text/array.h"

enum {
    /* Memory is readable or not in pieces that are multiples of this. */
    PIECE_SIZE = 4096,
    /* Reading a larger member only makes a reference to it. */
    LARGEST_COPIED_MEMBER = 64,
    JUDGED_ARGUMENT_COUNT = 3,
};

static const char unreadable[] =
    "not evaluated, since it follows a pointer to memory that cannot be read";
static const char unwritable[] = "not evaluated, since it writes to memory that cannot be written";
static const char overruns[] = "not evaluated, since it writes outside an array or a struct";

/* ---- Memory ---- */

static const void *pointer_to(uintptr_t address) {
    return (const void *)address; /* NOLINT(*-int-to-ptr) */
}

static const char *refuse_read(uintptr_t address, size_t size) {
    return size == 0 || memory_is_readable(pointer_to(address), size) ? NULL : unreadable;
}

static const char *refuse_write(const FfiRegion *region, uintptr_t address, size_t size) {
    size_t offset = address - region->address;
    if (size == 0) {
        return NULL;
    }
    if (region->is_owned && (offset > region->size || size > region->size - offset)) {
        return overruns;
    }
    if (refuse_read(address, size)) {
        return unreadable;
    }
    return memory_is_writable(pointer_to(address), size) ? NULL : unwritable;
}

/* A declaration can make a pointer narrower than the machine's. One that cannot be read is null. */
static uintptr_t load_pointer(uintptr_t address, size_t size) {
    uintptr_t wide = 0;
    uint32_t narrow = 0;
    if (size == sizeof wide && !refuse_read(address, size)) {
        memcpy(&wide, pointer_to(address), size);
    } else if (size == sizeof narrow && !refuse_read(address, size)) {
        memcpy(&narrow, pointer_to(address), size);
    }
    return wide + narrow;
}

size_t ffi_access_text_length(uintptr_t address, size_t limit) {
    size_t length = 0;
    while (length < limit && !refuse_read(address + length, 1)) {
        size_t piece = PIECE_SIZE - (address + length) % PIECE_SIZE;
        piece = piece < limit - length ? piece : limit - length;
        size_t found = strnlen(pointer_to(address + length), piece);
        length += found;
        if (found < piece) {
            break;
        }
    }
    return length;
}

FfiRegion ffi_access_region(lua_State *thread, int index) {
    FfiType type = ffi_type_of(thread, index);
    FfiRegion region = {.address = (uintptr_t)lua_topointer(thread, index),
                        .is_owned = type.kind == FFI_ARRAY || type.kind == FFI_RECORD};
    if (type.kind == FFI_REFERENCE) {
        region.address = load_pointer(region.address, type.size);
        type = ffi_type_find(thread, type.target);
    }
    if (type.kind == FFI_POINTER) {
        region.address = load_pointer(region.address, type.size);
    }
    bool has_elements = type.kind == FFI_POINTER || type.kind == FFI_ARRAY;
    region.kind = type.kind;
    region.size = type.size;
    region.is_owned &= type.size > 0;
    region.element = has_elements ? ffi_type_find(thread, type.target) : type;
    return region;
}

/* ---- Values ---- */

static bool is_cdata(lua_State *thread, int index) {
    return lua_type(thread, index) == COMPAT_TYPE_CDATA;
}

/* What a library function gives for the values on top of the stack replaces them, or else nil. */
static void apply(lua_State *thread, const char *library, const char *name, int count) {
    compat_push_library_field(thread, library, name);
    lua_insert(thread, -count - 1);
    if (!lua_iscfunction(thread, -count - 1)) {
        lua_pop(thread, count + 1);
        lua_pushnil(thread);
    } else if (lua_pcall(thread, count, 1, 0) != LUA_OK) {
        lua_pop(thread, 1);
        lua_pushnil(thread);
    }
}

/* Using a reference reads what it refers to: always a number or a pointer, and a record or an array
 * where it is copied. */
static const char *refuse_reference(lua_State *thread, int index, bool is_copied) {
    FfiType type = is_cdata(thread, index) ? ffi_type_of(thread, index) : (FfiType){0};
    if (type.kind != FFI_REFERENCE) {
        return NULL;
    }
    FfiType target = ffi_type_find(thread, type.target);
    if (target.kind == FFI_ARRAY || (target.kind == FFI_RECORD && !is_copied)) {
        return NULL;
    }
    return refuse_read(load_pointer((uintptr_t)lua_topointer(thread, index), type.size),
                       target.size);
}

/* False if the FFI will not take the value for a number. */
static bool to_integer(lua_State *thread, int index, int64_t *integer) {
    lua_pushvalue(thread, index);
    if (is_cdata(thread, index)) {
        apply(thread, "_G", "tonumber", 1);
    }
    bool is_number = lua_isnumber(thread, -1);
    double number = lua_tonumber(thread, -1);
    lua_pop(thread, 1);
    /* No memory lies as far away as a number that is out of range. */
    *integer = fabs(number) <= 0x1p53 ? (int64_t)number : (int64_t)1 << 53;
    return is_number;
}

/* False if the FFI will not take the value for a pointer. */
static bool to_address(lua_State *thread, int index, uintptr_t *address) {
    lua_pushliteral(thread, "const void *");
    lua_pushvalue(thread, index);
    apply(thread, "ffi", "cast", 2);
    bool is_pointer = is_cdata(thread, -1);
    if (is_pointer) {
        memcpy(address, lua_topointer(thread, -1), sizeof *address);
    }
    lua_pop(thread, 1);
    return is_pointer;
}

/* ---- Indexing ---- */

/* False if the key names no memory. A name then goes to the metatype, whose code is judged as it
 * runs. */
static bool find_member(lua_State *thread, const FfiRegion *region, int key, FfiMember *member) {
    if (lua_type(thread, key) == LUA_TSTRING) {
        return ffi_region_has_fields(region) &&
               ffi_type_find_field(thread, region->element.id, key, member);
    }
    int64_t number;
    if ((region->kind != FFI_POINTER && region->kind != FFI_ARRAY) ||
        !to_integer(thread, key, &number)) {
        return false;
    }
    *member = (FfiMember){region->element, (size_t)number * region->element.size};
    return true;
}

static const char *refuse_index(lua_State *thread, int object, int key, bool is_write) {
    FfiRegion region = ffi_access_region(thread, object);
    FfiMember member;
    if (region.kind == FFI_UNKNOWN) {
        return to_address(thread, object, &region.address) ? refuse_read(region.address, 1) : NULL;
    }
    if (!find_member(thread, &region, key, &member)) {
        return NULL;
    }
    uintptr_t address = region.address + member.offset;
    if (member.type.kind == FFI_REFERENCE) {
        if (refuse_read(address, member.type.size)) {
            return unreadable;
        }
        address = load_pointer(address, member.type.size);
        member.type = ffi_type_find(thread, member.type.target);
        region.is_owned = false;
    }
    size_t size = member.type.size;
    return is_write ? refuse_write(&region, address, size)
                    : refuse_read(address, size > LARGEST_COPIED_MEMBER ? 1 : size);
}

const char *ffi_access_refuse_read(lua_State *thread, int object, int key) {
    return refuse_index(thread, object, key, false);
}

/* ---- Calls ---- */

typedef enum FfiOperation {
    OPERATION_NONE,
    OPERATION_USE, /* It touches only what its arguments refer to. */
    OPERATION_CREATE,
    OPERATION_READ,
    OPERATION_WRITE,
    OPERATION_CALL,
    OPERATION_STRING,
    OPERATION_COPY,
    OPERATION_FILL,
} FfiOperation;

/* Those that are not here only use their arguments. */
static const struct {
    const char *name;
    FfiOperation operation;
} operations[] = {
    {"new", OPERATION_CREATE},  {"__index", OPERATION_READ},  {"__newindex", OPERATION_WRITE},
    {"__call", OPERATION_CALL}, {"string", OPERATION_STRING}, {"copy", OPERATION_COPY},
    {"fill", OPERATION_FILL},   {"typeof", OPERATION_NONE},   {"sizeof", OPERATION_NONE},
    {"istype", OPERATION_NONE},
};

/* Its address is the key in the registry of a table from each function to its FfiOperation. */
static const char operations_key;

/* Adds the C functions of the table on top of the stack to the one under it, and pops the first. */
static void add_operations(lua_State *thread) {
    for (lua_pushnil(thread); lua_next(thread, -2);) {
        FfiOperation operation = OPERATION_USE;
        for (size_t row = 0; row < COUNT_OF(operations); row++) {
            if (lua_type(thread, -2) == LUA_TSTRING &&
                strcmp(lua_tostring(thread, -2), operations[row].name) == 0) {
                operation = operations[row].operation;
            }
        }
        if (lua_iscfunction(thread, -1)) {
            lua_pushinteger(thread, operation);
            lua_rawset(thread, -5);
        } else {
            lua_pop(thread, 1);
        }
    }
    lua_pop(thread, 1);
}

static FfiOperation find_operation(lua_State *thread, int function) {
    if (compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &operations_key) == LUA_TNIL) {
        if (compat_raw_get_field(thread, LUA_REGISTRYINDEX, "_LOADED") != LUA_TTABLE ||
            compat_raw_get_field(thread, -1, "ffi") != LUA_TTABLE) {
            return OPERATION_NONE;
        }
        lua_newtable(thread);
        lua_pushvalue(thread, -2);
        add_operations(thread);
        lua_pushliteral(thread, "int");
        apply(thread, "ffi", "typeof", 1);
        if (!is_cdata(thread, -1) || !lua_getmetatable(thread, -1)) {
            return OPERATION_NONE;
        }
        lua_remove(thread, -2);
        add_operations(thread);
        lua_pushvalue(thread, -1);
        compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &operations_key);
    }
    lua_pushvalue(thread, function);
    lua_rawget(thread, -2);
    return (FfiOperation)lua_tointeger(thread, -1);
}

/* The FFI keeps 32 bits of a length, so a negative one is huge. */
static bool to_length(lua_State *thread, int index, size_t *length) {
    int64_t number;
    bool is_number = to_integer(thread, index, &number);
    *length = number > INT32_MAX || number < 0 ? UINT32_MAX : (size_t)number;
    return is_number;
}

static const char *refuse_string(lua_State *thread, int first) {
    uintptr_t address;
    size_t length;
    if (!to_address(thread, first, &address)) {
        return NULL;
    }
    if (to_length(thread, first + 1, &length)) {
        return refuse_read(address, length);
    }
    return refuse_read(address + ffi_access_text_length(address, SIZE_MAX), 1);
}

static const char *refuse_target(lua_State *thread, int index, size_t length) {
    FfiRegion region = is_cdata(thread, index) ? ffi_access_region(thread, index) : (FfiRegion){0};
    uintptr_t address;
    return to_address(thread, index, &address) ? refuse_write(&region, address, length) : NULL;
}

static const char *refuse_copy(lua_State *thread, int first) {
    uintptr_t source;
    size_t length;
    if (!to_length(thread, first + 2, &length)) {
        return lua_type(thread, first + 1) == LUA_TSTRING
                   ? refuse_target(thread, first, compat_raw_length(thread, first + 1) + 1)
                   : NULL;
    }
    const char *refusal = refuse_target(thread, first, length);
    return refusal || !to_address(thread, first + 1, &source) ? refusal
                                                              : refuse_read(source, length);
}

/* A pointer to a record may have a __call of its own. */
static const char *refuse_callee(lua_State *thread, int index) {
    FfiRegion region = ffi_access_region(thread, index);
    bool is_bad = region.kind == FFI_POINTER && region.element.kind == FFI_FUNCTION &&
                  refuse_read(region.address, 1);
    return is_bad ? "not evaluated, since it calls a pointer to memory that cannot be read" : NULL;
}

/* Whether the operation may copy a record that is its argument of this number. A call hands its
 * arguments to a constructor, or to C, and neither has any use for a bad one. */
static bool copies_argument(FfiOperation operation, int number) {
    return operation == OPERATION_WRITE
               ? number == 3
               : number > 1 && (operation == OPERATION_CREATE || operation == OPERATION_CALL);
}

static const char *refuse_operation(lua_State *thread, FfiOperation operation, int count) {
    const int first = 1;
    for (int number = first; number <= count; number++) {
        const char *refusal = refuse_reference(thread, number, copies_argument(operation, number));
        if (refusal) {
            return refusal;
        }
    }
    /* Those that are missing become nil. */
    lua_settop(thread, count + JUDGED_ARGUMENT_COUNT);
    size_t length;
    switch (operation) {
    case OPERATION_READ:
    case OPERATION_WRITE:
        return is_cdata(thread, first)
                   ? refuse_index(thread, first, first + 1, operation == OPERATION_WRITE)
                   : NULL;
    case OPERATION_CALL:
        return is_cdata(thread, first) ? refuse_callee(thread, first) : NULL;
    case OPERATION_STRING:
        return refuse_string(thread, first);
    case OPERATION_COPY:
        return refuse_copy(thread, first);
    case OPERATION_FILL:
        return to_length(thread, first + 1, &length) ? refuse_target(thread, first, length) : NULL;
    default:
        return NULL;
    }
}

const char *ffi_access_refuse_call(lua_State *thread, lua_Debug *event) {
    /* In LuaJIT's hook, the stack is that of the function, and holds its arguments. */
    int count = lua_gettop(thread);
    lua_getinfo(thread, "f", event);
    FfiOperation operation = find_operation(thread, count + 1);
    lua_settop(thread, count);
    if (operation == OPERATION_NONE) {
        return NULL;
    }
    luaL_checkstack(thread, 2 * LUA_MINSTACK, NULL);
    const char *refusal = refuse_operation(thread, operation, count);
    lua_settop(thread, count);
    return refusal;
}

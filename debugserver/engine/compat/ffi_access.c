#include "engine/compat/ffi_access.h"

#include <math.h>
#include <string.h>

#include "engine/compat/ffi_allocations.h"
#include "platform/readable.h"

enum {
    /* Memory is readable or not in pieces that are multiples of this. */
    PIECE_SIZE = 4096,
    /* Reading a larger member only makes a reference to it. */
    LARGEST_COPIED_MEMBER = 64,
};

static const char unreadable[] =
    "not evaluated, since it follows a pointer to memory that cannot be read";
static const char unwritable[] = "not evaluated, since it writes to memory that cannot be written";
static const char overruns[] = "not evaluated, since it reaches outside an array or a struct";

/* ---- Memory ---- */

static const void *pointer_to(uintptr_t address) {
    return (const void *)address; /* NOLINT(*-int-to-ptr) */
}

const char *ffi_access_refuse_bytes(uintptr_t address, size_t size) {
    return size == 0 || memory_is_readable(pointer_to(address), size) ? NULL : unreadable;
}

/* A record that ends in an array with no length does not say where it ends. */
static bool has_bound(lua_State *thread, const FfiRegion *region) {
    FfiMember open_array;
    return region->is_owned ||
           (region->size > 0 &&
            (region->kind == FFI_ARRAY ||
             (region->kind == FFI_RECORD &&
              !ffi_type_find_open_array(thread, region->element.id, &open_array))));
}

static bool is_outside(lua_State *thread, const FfiRegion *region, uintptr_t address, size_t size) {
    FfiSpan span = {region->address, region->size};
    if (!ffi_span_holds(span, address, size) && has_bound(thread, region)) {
        return true;
    }
    return !region->is_owned && ffi_allocations_find(thread, region->address, &span) &&
           !ffi_span_holds(span, address, size);
}

static const char *refuse_write(lua_State *thread, const FfiRegion *region, uintptr_t address,
                                size_t size) {
    if (size == 0) {
        return NULL;
    }
    if (is_outside(thread, region, address, size)) {
        return overruns;
    }
    if (ffi_access_refuse_bytes(address, size)) {
        return unreadable;
    }
    return memory_is_writable(pointer_to(address), size) ? NULL : unwritable;
}

/* A declaration can make a pointer narrower than the machine's. One that cannot be read is null. */
static uintptr_t load_pointer(uintptr_t address, size_t size) {
    uintptr_t wide = 0;
    uint32_t narrow = 0;
    if (size == sizeof wide && !ffi_access_refuse_bytes(address, size)) {
        memcpy(&wide, pointer_to(address), size);
    } else if (size == sizeof narrow && !ffi_access_refuse_bytes(address, size)) {
        memcpy(&narrow, pointer_to(address), size);
    }
    return wide + narrow;
}

size_t ffi_access_text_length(uintptr_t address, size_t limit) {
    size_t length = 0;
    while (length < limit && !ffi_access_refuse_bytes(address + length, 1)) {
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
    region.element = has_elements ? ffi_type_find(thread, type.target) : type;
    return region;
}

/* ---- Values ---- */

static bool is_aggregate(FfiType type) {
    return type.kind == FFI_ARRAY || type.kind == FFI_RECORD;
}

void ffi_access_apply(lua_State *thread, const char *library, const char *name, int count) {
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

const char *ffi_access_refuse_reference(lua_State *thread, int index, bool is_copied) {
    FfiType type = ffi_is_cdata(thread, index) ? ffi_type_of(thread, index) : (FfiType){0};
    if (type.kind != FFI_REFERENCE) {
        return NULL;
    }
    FfiType target = ffi_type_find(thread, type.target);
    if (is_aggregate(target) && !target.is_by_value && !is_copied) {
        return NULL;
    }
    return ffi_access_refuse_bytes(load_pointer((uintptr_t)lua_topointer(thread, index), type.size),
                                   target.size);
}

bool ffi_access_to_integer(lua_State *thread, int index, int64_t *integer) {
    lua_pushvalue(thread, index);
    if (ffi_is_cdata(thread, index)) {
        ffi_access_apply(thread, "_G", "tonumber", 1);
    }
    bool is_number = lua_isnumber(thread, -1);
    double number = lua_tonumber(thread, -1);
    lua_pop(thread, 1);
    /* No memory lies as far away as a number that is out of range. */
    *integer = fabs(number) <= 0x1p53 ? (int64_t)number : (int64_t)1 << 53;
    return is_number;
}

bool ffi_access_to_address(lua_State *thread, int index, uintptr_t *address) {
    lua_pushliteral(thread, "const void *");
    lua_pushvalue(thread, index);
    ffi_access_apply(thread, "ffi", "cast", 2);
    bool is_pointer = ffi_is_cdata(thread, -1);
    if (is_pointer) {
        memcpy(address, lua_topointer(thread, -1), sizeof *address);
    }
    lua_pop(thread, 1);
    return is_pointer;
}

const char *ffi_access_refuse_target(lua_State *thread, int index, size_t length) {
    FfiRegion region =
        ffi_is_cdata(thread, index) ? ffi_access_region(thread, index) : (FfiRegion){0};
    uintptr_t address;
    return ffi_access_to_address(thread, index, &address)
               ? refuse_write(thread, &region, address, length)
               : NULL;
}

/* ---- Arrays with no length ---- */

/* LuaJIT writes all that it is given to such an array. A table may start at 0 or at 1. */
static size_t measure_initializer(lua_State *thread, FfiType array, int value) {
    if (!lua_istable(thread, value)) {
        return lua_type(thread, value) == LUA_TSTRING ? compat_raw_length(thread, value) + 1 : 0;
    }
    size_t count = 0;
    for (int key = 0, is_over = false; !is_over; key++) {
        lua_rawgeti(thread, value, key);
        count += !lua_isnil(thread, -1);
        is_over = key > 0 && lua_isnil(thread, -1);
        lua_pop(thread, 1);
    }
    return count * ffi_type_find(thread, array.target).size;
}

/* Pushes what the initializers from `first` to `last` give to the last field of a record. */
static void push_last_initializer(lua_State *thread, int record, int first, int last) {
    int count = ffi_type_push_fields(thread, record);
    if (first < last || !lua_istable(thread, first)) {
        lua_pushvalue(thread, last);
        return;
    }
    lua_rawgeti(thread, -1, count);
    lua_rawget(thread, first);
    if (lua_isnil(thread, -1)) {
        lua_rawgeti(thread, first, 0);
        lua_rawgeti(thread, first, lua_isnil(thread, -1) ? count : count - 1);
    }
}

const char *ffi_access_refuse_initializers(lua_State *thread, FfiType type, size_t size, int first,
                                           int last) {
    int top = lua_gettop(thread);
    FfiMember array = {type, 0};
    size_t needed = 0;
    if (type.kind == FFI_ARRAY && first == last) {
        needed = measure_initializer(thread, type, first);
    } else if (type.kind == FFI_RECORD && ffi_type_find_open_array(thread, type.id, &array)) {
        push_last_initializer(thread, type.id, first, last);
        needed = array.offset + measure_initializer(thread, array.type, lua_gettop(thread));
    }
    lua_settop(thread, top);
    return needed > size ? overruns : NULL;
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
        !ffi_access_to_integer(thread, key, &number)) {
        return false;
    }
    *member = (FfiMember){region->element, (size_t)number * region->element.size};
    return true;
}

/* `value` is 0 for a read. */
static const char *refuse_index(lua_State *thread, int object, int key, int value) {
    FfiRegion region = ffi_access_region(thread, object);
    FfiMember member;
    if (region.kind == FFI_UNKNOWN) {
        return ffi_access_to_address(thread, object, &region.address)
                   ? ffi_access_refuse_bytes(region.address, 1)
                   : NULL;
    }
    if (!find_member(thread, &region, key, &member)) {
        return NULL;
    }
    uintptr_t address = region.address + member.offset;
    if (member.type.kind == FFI_REFERENCE) {
        if (ffi_access_refuse_bytes(address, member.type.size)) {
            return unreadable;
        }
        address = load_pointer(address, member.type.size);
        member.type = ffi_type_find(thread, member.type.target);
        region = (FfiRegion){.kind = FFI_POINTER, .address = address};
    }
    size_t size = member.type.size;
    if (value) {
        bool is_open = member.type.kind == FFI_ARRAY && size == 0;
        return refuse_write(thread, &region, address,
                            is_open ? measure_initializer(thread, member.type, value) : size);
    }
    if (ffi_access_refuse_bytes(address, size > LARGEST_COPIED_MEMBER ? 1 : size)) {
        return unreadable;
    }
    /* The result is a reference, and a write through it would no longer show where it came from. */
    return is_aggregate(member.type) && is_outside(thread, &region, address, size) ? overruns
                                                                                   : NULL;
}

const char *ffi_access_refuse_read(lua_State *thread, int object, int key) {
    return refuse_index(thread, object, key, 0);
}

const char *ffi_access_refuse_store(lua_State *thread, int object, int key, int value) {
    return refuse_index(thread, object, key, value);
}

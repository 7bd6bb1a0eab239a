#include "core/evaluate/cdata.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "engine/compat/ffi_type.h"
#include "platform/readable.h"
#include "text/array.h"

enum {
    /* Of the characters that a pointer leads to, since they may have no end. */
    TEXT_LIMIT = 4096,
    /* Memory is readable or not in pieces that are multiples of this. */
    TEXT_PIECE_SIZE = 64,
};

static bool is_cdata(lua_State *thread, int index) {
    return lua_type(thread, index) == COMPAT_TYPE_CDATA;
}

/* Replaces the value on top of the stack by what ffi[name] gives for it. */
static void apply(lua_State *thread, const char *name) {
    compat_push_library_field(thread, "ffi", name);
    lua_insert(thread, -2);
    lua_call(thread, 1, 1);
}

const char *cdata_push_type_name(lua_State *thread, int index) {
    static const char prefix[] = "ctype<";
    lua_pushvalue(thread, index);
    apply(thread, "typeof");
    luaL_callmeta(thread, -1, "__tostring");
    size_t length;
    const char *text = lua_tolstring(thread, -1, &length);
    lua_pushlstring(thread, text + strlen(prefix), length - strlen(prefix) - 1);
    lua_replace(thread, -3);
    lua_pop(thread, 1);
    return lua_tostring(thread, -1);
}

/* As in "struct point *", "struct point *const" and "int (&)[3]", but not "char *[2]". */
static bool names_pointer(const char *name) {
    const char *bracket = strchr(name, '[');
    return strpbrk(name, "*&") && (!bracket || bracket[-1] == ')');
}

bool cdata_is_pointer(lua_State *thread, int index, const void **address) {
    index = compat_absolute_index(thread, index);
    bool is_pointer = names_pointer(cdata_push_type_name(thread, index));
    lua_pop(thread, 1);
    if (!is_pointer) {
        return false;
    }
    memcpy(address, lua_topointer(thread, index), sizeof *address);
    return true;
}

bool cdata_is_dangling(lua_State *thread, int index) {
    const void *address;
    return is_cdata(thread, index) && cdata_is_pointer(thread, index, &address) &&
           !memory_is_readable(address, 1);
}

/* The memory that indexing a value reads. */
typedef struct IndexedMemory {
    FfiKind kind; /* A pointer, an array, a record, or something that has no members. */
    uintptr_t address;
    size_t size;     /* Of an array. */
    FfiType element; /* A record is its own. */
} IndexedMemory;

static bool is_readable(uintptr_t address, size_t size) {
    return memory_is_readable((const void *)address, size ? size : 1); /* NOLINT(*-int-to-ptr) */
}

static IndexedMemory find_region(lua_State *thread, int index) {
    FfiType type = ffi_type_of(thread, index);
    IndexedMemory region = {.address = (uintptr_t)lua_topointer(thread, index)};
    if (type.kind == FFI_POINTER || type.kind == FFI_REFERENCE) {
        /* A declaration can make a pointer narrower than the machine's. */
        if (type.size != sizeof region.address) {
            return region;
        }
        memcpy(&region.address, lua_topointer(thread, index), sizeof region.address);
    }
    if (type.kind == FFI_REFERENCE) {
        type = ffi_type_find(thread, type.target);
        /* Indexing would follow a second pointer. */
        if (type.kind == FFI_POINTER) {
            return region;
        }
    }
    bool has_elements = type.kind == FFI_POINTER || type.kind == FFI_ARRAY;
    region.kind = type.kind;
    region.size = type.size;
    region.element = has_elements ? ffi_type_find(thread, type.target) : type;
    return region;
}

static bool has_fields(const IndexedMemory *region) {
    return region->kind != FFI_ARRAY && region->element.kind == FFI_RECORD;
}

CdataContents cdata_examine(lua_State *thread, int index) {
    IndexedMemory region = find_region(thread, index);
    size_t size = region.element.size;
    if (size == 0 || !is_readable(region.address, size)) {
        return (CdataContents){0};
    }
    if (has_fields(&region)) {
        return (CdataContents){.record = region.element.id};
    }
    size_t count = region.kind == FFI_ARRAY ? region.size / size : region.kind == FFI_POINTER;
    return (CdataContents){.element_count = count < INT_MAX / 2 ? (int)count : INT_MAX / 2,
                           .is_text = count > 0 && region.element.kind == FFI_CHARACTER};
}

/* Any other name goes to the metatype, whose code is judged as it runs. Reading a field that is a
 * reference follows it. */
static bool can_read_field(lua_State *thread, const IndexedMemory *region, int key) {
    ffi_type_push_fields(thread, region->element.id);
    lua_pushvalue(thread, key);
    lua_rawget(thread, -2);
    bool can_read = lua_isnil(thread, -1) || is_readable(region->address, region->element.size);
    if (can_read && lua_isnumber(thread, -1)) {
        uintptr_t slot = region->address + (uintptr_t)lua_tointeger(thread, -1);
        can_read = is_readable(*(const uintptr_t *)slot, sizeof slot); /* NOLINT(*-int-to-ptr) */
    }
    lua_pop(thread, 2);
    return can_read;
}

static bool can_read_element(const IndexedMemory *region, double number) {
    size_t size = region->element.size;
    return fabs(number) <= 0x1p53 &&
           is_readable(region->address + (uintptr_t)(int64_t)number * size, size);
}

static Verdict judge_index(lua_State *thread, int object, int key) {
    IndexedMemory region = find_region(thread, object);
    int key_type = lua_type(thread, key);
    if (region.kind == FFI_UNKNOWN || key_type == COMPAT_TYPE_CDATA) {
        return VERDICT_UNKNOWN;
    }
    bool can_read = true;
    if (key_type == LUA_TSTRING && has_fields(&region)) {
        can_read = can_read_field(thread, &region, key);
    } else if (key_type == LUA_TNUMBER &&
               (region.kind == FFI_POINTER || region.kind == FFI_ARRAY)) {
        can_read = can_read_element(&region, lua_tonumber(thread, key));
    }
    return can_read ? VERDICT_HARMLESS : VERDICT_BAD_POINTER;
}

bool cdata_push_member(lua_State *thread, int index) {
    if (judge_index(thread, index, lua_gettop(thread)) != VERDICT_HARMLESS) {
        lua_pushnil(thread);
        return false;
    }
    lua_pushvalue(thread, -1);
    lua_gettable(thread, index);
    return true;
}

void cdata_push_text(lua_State *thread, int index) {
    IndexedMemory region = find_region(thread, index);
    const char *start = (const char *)region.address; /* NOLINT(*-int-to-ptr) */
    size_t limit = region.kind == FFI_ARRAY && region.size < TEXT_LIMIT ? region.size : TEXT_LIMIT;
    size_t length = 0;
    for (; length < limit; length++) {
        bool starts_piece = length == 0 || (region.address + length) % TEXT_PIECE_SIZE == 0;
        if ((starts_piece && !is_readable(region.address + length, 1)) || !start[length]) {
            break;
        }
    }
    lua_pushlstring(thread, start, length);
}

static bool is_metamethod(lua_State *thread, int function, int object, const char *name) {
    if (!luaL_getmetafield(thread, object, name)) {
        return false;
    }
    bool is_same = lua_rawequal(thread, function, -1);
    lua_pop(thread, 1);
    return is_same;
}

Verdict cdata_judge_call(lua_State *thread, int function, int first) {
    static const char *const operators[] = {"__tostring", "__eq",  "__lt",    "__le",  "__add",
                                            "__sub",      "__mul", "__div",   "__mod", "__pow",
                                            "__unm",      "__len", "__concat"};
    int object = is_cdata(thread, first) ? first : first + 1;
    if (!is_cdata(thread, object) ||
        compat_push_library_field(thread, "ffi", "typeof") == LUA_TNIL) {
        return VERDICT_UNKNOWN;
    }
    for (size_t index = 0; index < COUNT_OF(operators); index++) {
        if (is_metamethod(thread, function, object, operators[index])) {
            return VERDICT_HARMLESS;
        }
    }
    if (object != first) {
        return VERDICT_UNKNOWN;
    }
    if (is_metamethod(thread, function, object, "__index")) {
        return judge_index(thread, object, object + 1);
    }
    bool is_empty = lua_isnumber(thread, object + 1) && lua_tonumber(thread, object + 1) == 0;
    compat_push_library_field(thread, "ffi", "string");
    bool is_bad = lua_rawequal(thread, function, -1)
                      ? !is_empty && cdata_is_dangling(thread, object)
                      : is_metamethod(thread, function, object, "__newindex") &&
                            judge_index(thread, object, object + 1) == VERDICT_BAD_POINTER;
    return is_bad ? VERDICT_BAD_POINTER : VERDICT_UNKNOWN;
}

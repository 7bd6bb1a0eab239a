#include "engine/compat/ffi_type.h"

#include <stdint.h>
#include <string.h>

/* The word `info` has the kind of an entry on top, flags below it, and another entry's id last. */
enum {
    KIND_SHIFT = 28,
    ID_MASK = 0xFFFF,
    FLAG_BOOLEAN = 1 << 27,
    FLAG_REFERENCE = 1 << 23,
    ATTRIBUTE_SHIFT = 16,
    ATTRIBUTE_MASK = 0xFF,
    ATTRIBUTE_UNNAMED_RECORD = 3,
};

typedef enum TypeEntryKind {
    ENTRY_NUMBER = 0,
    ENTRY_RECORD = 1,
    ENTRY_POINTER = 2,
    ENTRY_ARRAY = 3,
    ENTRY_ENUMERATION = 5,
    ENTRY_ATTRIBUTE = 8,
    ENTRY_FIELD = 9,
    ENTRY_BIT_FIELD = 10,
    ENTRY_ABSENT = 16,
} TypeEntryKind;

typedef struct TypeEntry {
    TypeEntryKind kind;
    uint32_t info;
    size_t size; /* For a member of a record, its offset. */
    int next;
} TypeEntry;

static lua_Integer read_member(lua_State *thread, const char *name) {
    compat_raw_get_field(thread, -1, name);
    lua_Integer number = lua_tointeger(thread, -1);
    lua_pop(thread, 1);
    return number;
}

/* Pushes the entry's name, or nil. */
static TypeEntry push_entry(lua_State *thread, int id) {
    if (compat_push_library_field(thread, "ffi", "typeinfo") == LUA_TFUNCTION &&
        lua_iscfunction(thread, -1)) {
        lua_pushinteger(thread, id);
        lua_call(thread, 1, 1);
    }
    if (!lua_istable(thread, -1)) {
        return (TypeEntry){.kind = ENTRY_ABSENT};
    }
    uint32_t info = (uint32_t)read_member(thread, "info");
    TypeEntry entry = {(TypeEntryKind)(info >> KIND_SHIFT), info,
                       (uint32_t)read_member(thread, "size"), (int)read_member(thread, "sib")};
    compat_raw_get_field(thread, -1, "name");
    lua_remove(thread, -2);
    return entry;
}

static FfiKind classify(TypeEntry entry) {
    switch (entry.kind) {
    case ENTRY_NUMBER:
        return entry.size == 1 && !(entry.info & FLAG_BOOLEAN) ? FFI_CHARACTER : FFI_NUMBER;
    case ENTRY_ENUMERATION:
        return FFI_NUMBER;
    case ENTRY_RECORD:
        return FFI_RECORD;
    case ENTRY_POINTER:
        return entry.info & FLAG_REFERENCE ? FFI_REFERENCE : FFI_POINTER;
    case ENTRY_ARRAY:
        return FFI_ARRAY;
    case ENTRY_ABSENT:
        return FFI_UNKNOWN;
    default:
        return FFI_OPAQUE;
    }
}

FfiType ffi_type_find(lua_State *thread, int id) {
    for (;;) {
        TypeEntry entry = push_entry(thread, id);
        lua_pop(thread, 1);
        int target = (int)(entry.info & ID_MASK);
        if (entry.kind != ENTRY_ATTRIBUTE) {
            FfiKind kind = classify(entry);
            return (FfiType){kind, id, target, kind == FFI_OPAQUE ? 0 : entry.size};
        }
        id = target;
    }
}

/* Pushes what a C function of a library gives for the value, or nil if it has been replaced. */
static bool push_applied(lua_State *thread, const char *library, const char *name, int index) {
    compat_push_library_field(thread, library, name);
    if (!lua_iscfunction(thread, -1)) {
        return false;
    }
    lua_pushvalue(thread, index);
    lua_call(thread, 1, 1);
    return true;
}

/* A type's own bytes are its id. To ffi.typeof it passes for its instances, but tonumber gives the
 * id, where it gives nil for a record or a pointer. */
FfiType ffi_type_of(lua_State *thread, int index) {
    index = compat_absolute_index(thread, index);
    int top = lua_gettop(thread);
    FfiType type = {.kind = FFI_UNKNOWN};
    if (push_applied(thread, "ffi", "typeof", index) && lua_type(thread, -1) == COMPAT_TYPE_CDATA &&
        push_applied(thread, "_G", "tonumber", index)) {
        int32_t id;
        memcpy(&id, lua_topointer(thread, -2), sizeof id);
        type = lua_isnil(thread, -1) ? ffi_type_find(thread, id) : (FfiType){.kind = FFI_OPAQUE};
    }
    if (type.kind == FFI_ARRAY && type.size == 0 && push_applied(thread, "ffi", "sizeof", index)) {
        type.size = (size_t)lua_tointeger(thread, -1);
    }
    lua_settop(thread, top);
    return type;
}

/* The fields of a record with no name count as those of the one around it. */
static int add_fields(lua_State *thread, int id, size_t offset, int count) {
    TypeEntry entry = push_entry(thread, id);
    for (lua_pop(thread, 1); entry.next;) {
        entry = push_entry(thread, entry.next);
        int target = (int)(entry.info & ID_MASK);
        if ((entry.kind == ENTRY_FIELD || entry.kind == ENTRY_BIT_FIELD) &&
            lua_isstring(thread, -1)) {
            lua_pushvalue(thread, -1);
            lua_rawseti(thread, -3, ++count);
            if (entry.kind == ENTRY_FIELD && ffi_type_find(thread, target).kind == FFI_REFERENCE) {
                lua_pushinteger(thread, (lua_Integer)offset + (lua_Integer)entry.size);
            } else {
                lua_pushboolean(thread, true);
            }
            lua_rawset(thread, -3);
            continue;
        }
        lua_pop(thread, 1);
        if (entry.kind == ENTRY_ATTRIBUTE &&
            (entry.info >> ATTRIBUTE_SHIFT & ATTRIBUTE_MASK) == ATTRIBUTE_UNNAMED_RECORD) {
            count =
                add_fields(thread, ffi_type_find(thread, target).id, offset + entry.size, count);
        }
    }
    return count;
}

int ffi_type_push_fields(lua_State *thread, int id) {
    lua_newtable(thread);
    return add_fields(thread, id, 0, 0);
}

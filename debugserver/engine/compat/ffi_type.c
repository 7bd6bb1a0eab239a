#include "engine/compat/ffi_type.h"

#include <stdint.h>
#include <string.h>

/* The word `info` has the kind of an entry on top, flags below it, and another entry's id last. */
enum {
    KIND_SHIFT = 28,
    ID_MASK = 0xFFFF,
    FLAG_BOOLEAN = 1 << 27,
    FLAGS_VECTOR_OR_COMPLEX = 3 << 26,
    FLAG_REFERENCE = 1 << 23,
    ATTRIBUTE_SHIFT = 16,
    ATTRIBUTE_MASK = 0xFF,
    ATTRIBUTE_UNNAMED_RECORD = 3,
    CONTAINER_SIZE_SHIFT = 16,
    CONTAINER_SIZE_MASK = 0x7F,
};

typedef enum TypeEntryKind {
    ENTRY_NUMBER = 0,
    ENTRY_RECORD = 1,
    ENTRY_POINTER = 2,
    ENTRY_ARRAY = 3,
    ENTRY_ENUMERATION = 5,
    ENTRY_FUNCTION = 6,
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
    case ENTRY_FUNCTION:
        return FFI_FUNCTION;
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
            bool has_size = kind != FFI_OPAQUE && kind != FFI_FUNCTION;
            return (FfiType){kind, id, target, has_size ? entry.size : 0,
                             kind == FFI_ARRAY && (entry.info & FLAGS_VECTOR_OR_COMPLEX)};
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
 * id, where it gives nil for a record or a pointer. It would follow a reference. */
static bool is_type_or_number(lua_State *thread, int index, FfiType type, int32_t id) {
    if (type.kind == FFI_REFERENCE) {
        return memcmp(lua_topointer(thread, index), &id, sizeof id) == 0;
    }
    if (push_applied(thread, "_G", "tonumber", index)) {
        return !lua_isnil(thread, -1);
    }
    /* The program has replaced tonumber. A value may be too small to hold an id. */
    return type.size >= sizeof id && memcmp(lua_topointer(thread, index), &id, sizeof id) == 0;
}

FfiType ffi_type_of(lua_State *thread, int index) {
    index = compat_absolute_index(thread, index);
    int top = lua_gettop(thread);
    FfiType type = {.kind = FFI_UNKNOWN};
    if (push_applied(thread, "ffi", "typeof", index) && lua_type(thread, -1) == COMPAT_TYPE_CDATA) {
        int32_t id;
        memcpy(&id, lua_topointer(thread, -1), sizeof id);
        type = ffi_type_find(thread, id);
        if (is_type_or_number(thread, index, type, id)) {
            type = (FfiType){.kind = FFI_OPAQUE};
        }
    }
    /* One of variable length has a size of its own. */
    bool is_aggregate = type.kind == FFI_ARRAY || type.kind == FFI_RECORD;
    if (is_aggregate && push_applied(thread, "ffi", "sizeof", index)) {
        type.size = (size_t)lua_tointeger(thread, -1);
    }
    lua_settop(thread, top);
    return type;
}

/* It has the field's name on top of the stack, pops it, and gives whether the search is over. */
typedef bool FieldVisitor(lua_State *thread, TypeEntry field, void *context);

/* The fields of a record with no name count as those of the one around it. */
static bool visit_fields(lua_State *thread, int id, size_t offset, FieldVisitor *visit,
                         void *context) {
    TypeEntry entry = push_entry(thread, id);
    bool is_over = false;
    for (lua_pop(thread, 1); entry.next && !is_over;) {
        entry = push_entry(thread, entry.next);
        entry.size += offset;
        if ((entry.kind == ENTRY_FIELD || entry.kind == ENTRY_BIT_FIELD) &&
            lua_isstring(thread, -1)) {
            is_over = visit(thread, entry, context);
            continue;
        }
        lua_pop(thread, 1);
        if (entry.kind == ENTRY_ATTRIBUTE &&
            (entry.info >> ATTRIBUTE_SHIFT & ATTRIBUTE_MASK) == ATTRIBUTE_UNNAMED_RECORD) {
            int inner = ffi_type_find(thread, (int)(entry.info & ID_MASK)).id;
            is_over = visit_fields(thread, inner, entry.size, visit, context);
        }
    }
    return is_over;
}

static bool list_field(lua_State *thread, TypeEntry field, void *count) {
    (void)field;
    lua_pushvalue(thread, -1);
    lua_rawseti(thread, -3, ++*(int *)count);
    lua_pushboolean(thread, true);
    lua_rawset(thread, -3);
    return false;
}

int ffi_type_push_fields(lua_State *thread, int id) {
    int count = 0;
    lua_newtable(thread);
    visit_fields(thread, id, 0, list_field, &count);
    return count;
}

typedef struct FieldSearch {
    int key;
    TypeEntry entry;
} FieldSearch;

static bool match_field(lua_State *thread, TypeEntry field, void *context) {
    FieldSearch *search = context;
    search->entry = field;
    bool is_found = lua_rawequal(thread, -1, search->key);
    lua_pop(thread, 1);
    return is_found;
}

bool ffi_type_find_field(lua_State *thread, int id, int key, FfiMember *field) {
    FieldSearch search = {.key = key};
    if (!visit_fields(thread, id, 0, match_field, &search)) {
        return false;
    }
    uint32_t info = search.entry.info;
    field->offset = search.entry.size;
    field->type =
        search.entry.kind == ENTRY_FIELD
            ? ffi_type_find(thread, (int)(info & ID_MASK))
            : (FfiType){FFI_NUMBER, .size = info >> CONTAINER_SIZE_SHIFT & CONTAINER_SIZE_MASK};
    return true;
}

static bool keep_field(lua_State *thread, TypeEntry field, void *last) {
    *(TypeEntry *)last = field;
    lua_pop(thread, 1);
    return false;
}

bool ffi_type_find_open_array(lua_State *thread, int id, FfiMember *field) {
    TypeEntry last = {.kind = ENTRY_ABSENT};
    visit_fields(thread, id, 0, keep_field, &last);
    if (last.kind != ENTRY_FIELD) {
        return false;
    }
    *field = (FfiMember){ffi_type_find(thread, (int)(last.info & ID_MASK)), last.size};
    return field->type.kind == FFI_ARRAY && field->type.size == 0;
}

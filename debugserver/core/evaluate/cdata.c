#include "core/evaluate/cdata.h"

#include <limits.h>
#include <string.h>

#include "engine/compat/ffi_access.h"
#include "platform/readable.h"
#include "text/array.h"

enum {
    /* Of the characters that a pointer leads to, since they may have no end. */
    TEXT_LIMIT = 4096,
    /* Of a string that a preview may make. */
    STRING_LIMIT = 16 << 20,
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

/* An array that ends a struct may not say how long it is, and is then shown as a pointer is. */
static bool has_length(lua_State *thread, int index, const FfiRegion *region) {
    return region->kind == FFI_ARRAY &&
           (region->size > 0 || region->address == (uintptr_t)lua_topointer(thread, index));
}

CdataContents cdata_examine(lua_State *thread, int index) {
    FfiRegion region = ffi_access_region(thread, index);
    size_t size = region.element.size;
    const void *start = (const void *)region.address; /* NOLINT(*-int-to-ptr) */
    if (size == 0 || !memory_is_readable(start, size)) {
        return (CdataContents){0};
    }
    if (ffi_region_has_fields(&region)) {
        return (CdataContents){.record = region.element.id};
    }
    size_t count = has_length(thread, index, &region)
                       ? region.size / size
                       : region.kind == FFI_POINTER || region.kind == FFI_ARRAY;
    return (CdataContents){.element_count = count < INT_MAX / 2 ? (int)count : INT_MAX / 2,
                           .is_text = count > 0 && region.element.kind == FFI_CHARACTER};
}

bool cdata_push_member(lua_State *thread, int index) {
    if (ffi_access_refuse_read(thread, index, lua_gettop(thread))) {
        lua_pushnil(thread);
        return false;
    }
    lua_pushvalue(thread, -1);
    lua_gettable(thread, index);
    return true;
}

void cdata_push_text(lua_State *thread, int index) {
    FfiRegion region = ffi_access_region(thread, index);
    const char *start = (const char *)region.address; /* NOLINT(*-int-to-ptr) */
    size_t limit =
        has_length(thread, index, &region) && region.size < TEXT_LIMIT ? region.size : TEXT_LIMIT;
    lua_pushlstring(thread, start, ffi_access_text_length(region.address, limit));
}

static bool is_metamethod(lua_State *thread, int function, int object, const char *name) {
    if (!luaL_getmetafield(thread, object, name)) {
        return false;
    }
    bool is_same = lua_rawequal(thread, function, -1);
    lua_pop(thread, 1);
    return is_same;
}

static bool is_library_function(lua_State *thread, int function, const char *name) {
    compat_push_library_field(thread, "ffi", name);
    bool is_same = lua_rawequal(thread, function, -1);
    lua_pop(thread, 1);
    return is_same;
}

/* Each reading of a declaration with fields or parameters would add a type, and those never go. */
static bool is_plain_type(lua_State *thread, int index) {
    return is_cdata(thread, index) ||
           (lua_type(thread, index) == LUA_TSTRING && !strpbrk(lua_tostring(thread, index), "{("));
}

/* A library's constants and symbols are read through a metatable that all libraries share. */
static bool is_symbol_lookup(lua_State *thread, int function) {
    bool is_lookup = compat_push_library_field(thread, "ffi", "C") == LUA_TUSERDATA &&
                     is_metamethod(thread, function, lua_gettop(thread), "__index");
    lua_pop(thread, 1);
    return is_lookup;
}

bool cdata_is_harmless_call(lua_State *thread, int function, int first) {
    static const char *const operators[] = {"__tostring", "__eq",  "__lt",    "__le",  "__add",
                                            "__sub",      "__mul", "__div",   "__mod", "__pow",
                                            "__unm",      "__len", "__concat"};
    if (!compat_is_luajit(thread)) {
        return false;
    }
    if (is_library_function(thread, function, "string")) {
        return lua_tonumber(thread, first + 1) <= STRING_LIMIT;
    }
    /* To cast a function makes a callback, which lasts. */
    if (is_library_function(thread, function, "cast")) {
        return is_plain_type(thread, first) && !lua_isfunction(thread, first + 1);
    }
    if (is_library_function(thread, function, "typeof") ||
        is_library_function(thread, function, "offsetof") ||
        is_library_function(thread, function, "alignof")) {
        return is_plain_type(thread, first);
    }
    int object = is_cdata(thread, first) ? first : first + 1;
    if (!is_cdata(thread, object)) {
        return is_symbol_lookup(thread, function);
    }
    for (size_t index = 0; index < COUNT_OF(operators); index++) {
        if (is_metamethod(thread, function, object, operators[index])) {
            return true;
        }
    }
    return object == first && is_metamethod(thread, function, object, "__index") &&
           ffi_type_of(thread, object).kind != FFI_UNKNOWN;
}

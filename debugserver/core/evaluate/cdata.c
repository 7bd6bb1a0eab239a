#include "core/evaluate/cdata.h"

#include <string.h>

#include "platform/readable.h"
#include "text/array.h"

enum {
    /* No scalar is larger. */
    SCALAR_SIZE_LIMIT = 16,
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

static bool is_pointer_to_record(const char *name) {
    const char *star = strchr(name, '*');
    return (strstr(name, "struct ") || strstr(name, "union ")) && star && !strpbrk(star + 1, "*&(");
}

/* Indexing a pointer to a record only makes a reference, and ffi.sizeof sees through that. */
static bool can_read_field(lua_State *thread, int object, const char *type_name) {
    const void *address;
    if (!cdata_is_pointer(thread, object, &address)) {
        return true;
    }
    if (!memory_is_readable(address, 1)) {
        return false;
    }
    lua_pushvalue(thread, object);
    if (is_pointer_to_record(type_name)) {
        lua_pushinteger(thread, 0);
        lua_gettable(thread, -2);
    }
    apply(thread, "sizeof");
    return lua_tointeger(thread, -1) > 0 &&
           memory_is_readable(address, (size_t)lua_tointeger(thread, -1));
}

/* The FFI's own addition finds the element without reading it. */
static bool can_read_element(lua_State *thread, int object, const char *type_name) {
    if (!strpbrk(type_name, "*[")) {
        return true;
    }
    luaL_getmetafield(thread, object, "__add");
    lua_pushvalue(thread, object);
    lua_pushvalue(thread, object + 1);
    lua_call(thread, 2, 1);
    const void *address;
    return is_cdata(thread, -1) && cdata_is_pointer(thread, -1, &address) &&
           memory_is_readable(address, SCALAR_SIZE_LIMIT);
}

static bool is_metamethod(lua_State *thread, int function, int object, const char *name) {
    if (!luaL_getmetafield(thread, object, name)) {
        return false;
    }
    bool is_same = lua_rawequal(thread, function, -1);
    lua_pop(thread, 1);
    return is_same;
}

bool cdata_is_harmless_call(lua_State *thread, int function, int first) {
    static const char *const operators[] = {"__tostring", "__eq",  "__lt",    "__le",  "__add",
                                            "__sub",      "__mul", "__div",   "__mod", "__pow",
                                            "__unm",      "__len", "__concat"};
    int object = is_cdata(thread, first) ? first : first + 1;
    if (!is_cdata(thread, object) ||
        compat_push_library_field(thread, "ffi", "typeof") == LUA_TNIL) {
        return false;
    }
    for (size_t index = 0; index < COUNT_OF(operators); index++) {
        if (is_metamethod(thread, function, object, operators[index])) {
            return true;
        }
    }
    if (object != first || !is_metamethod(thread, function, object, "__index")) {
        return false;
    }
    const char *type_name = cdata_push_type_name(thread, object);
    int key_type = lua_type(thread, object + 1);
    return key_type == LUA_TSTRING
               ? can_read_field(thread, object, type_name)
               : key_type == LUA_TNUMBER && can_read_element(thread, object, type_name);
}

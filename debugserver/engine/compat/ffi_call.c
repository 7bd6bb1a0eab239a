#include "engine/compat/ffi_call.h"

#include <string.h>

#include "engine/compat/ffi_access.h"
#include "engine/compat/ffi_allocations.h"
#include "text/array.h"

enum {
    JUDGED_ARGUMENT_COUNT = 3,
};

/* ---- Functions ---- */

typedef enum FfiOperation {
    OPERATION_USE, /* It may read what its arguments refer to. */
    OPERATION_NONE,
    OPERATION_MEASURE,
    OPERATION_ADD,
    OPERATION_SUBTRACT,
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
    {"new", OPERATION_CREATE},  {"__index", OPERATION_READ},   {"__newindex", OPERATION_WRITE},
    {"__call", OPERATION_CALL}, {"string", OPERATION_STRING},  {"copy", OPERATION_COPY},
    {"fill", OPERATION_FILL},   {"typeof", OPERATION_NONE},    {"sizeof", OPERATION_MEASURE},
    {"__add", OPERATION_ADD},   {"__sub", OPERATION_SUBTRACT}, {"istype", OPERATION_NONE},
};

/* These only pass their arguments on. Any function that is not known to do so may read them. */
static const char *const passing_functions[] = {"assert", "pcall",  "rawequal", "rawget",
                                                "rawset", "select", "type",     "xpcall"};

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

static void add_passing_functions(lua_State *thread) {
    for (size_t index = 0; index < COUNT_OF(passing_functions); index++) {
        if (compat_push_library_field(thread, "_G", passing_functions[index]) == LUA_TFUNCTION) {
            lua_pushinteger(thread, OPERATION_NONE);
            lua_rawset(thread, -3);
        } else {
            lua_pop(thread, 1);
        }
    }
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
        ffi_access_apply(thread, "ffi", "typeof", 1);
        if (!ffi_is_cdata(thread, -1) || !lua_getmetatable(thread, -1)) {
            return OPERATION_NONE;
        }
        lua_remove(thread, -2);
        add_operations(thread);
        if (compat_push_library_field(thread, "ffi", "C") == LUA_TUSERDATA &&
            lua_getmetatable(thread, -1)) {
            lua_remove(thread, -2);
            add_operations(thread);
        } else {
            lua_pop(thread, 1);
        }
        add_passing_functions(thread);
        lua_pushvalue(thread, -1);
        compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &operations_key);
    }
    lua_pushvalue(thread, function);
    lua_rawget(thread, -2);
    return (FfiOperation)lua_tointeger(thread, -1);
}

/* ---- Operations ---- */

/* The FFI keeps 32 bits of a length, so a negative one is huge. */
static bool to_length(lua_State *thread, int index, size_t *length) {
    int64_t number;
    bool is_number = ffi_access_to_integer(thread, index, &number);
    *length = number > INT32_MAX || number < 0 ? UINT32_MAX : (size_t)number;
    return is_number;
}

static const char *refuse_string(lua_State *thread, int first) {
    uintptr_t address;
    size_t length;
    if (!ffi_access_to_address(thread, first, &address)) {
        return NULL;
    }
    if (to_length(thread, first + 1, &length)) {
        return ffi_access_refuse_bytes(address, length);
    }
    return ffi_access_refuse_bytes(address + ffi_access_text_length(address, SIZE_MAX), 1);
}

static const char *refuse_copy(lua_State *thread, int first) {
    uintptr_t source;
    size_t length;
    if (!to_length(thread, first + 2, &length)) {
        return lua_type(thread, first + 1) == LUA_TSTRING
                   ? ffi_access_refuse_target(thread, first,
                                              compat_raw_length(thread, first + 1) + 1)
                   : NULL;
    }
    const char *refusal = ffi_access_refuse_target(thread, first, length);
    return refusal || !ffi_access_to_address(thread, first + 1, &source)
               ? refusal
               : ffi_access_refuse_bytes(source, length);
}

static const char *refuse_callee(lua_State *thread, const FfiRegion *region) {
    FfiSpan data;
    if (ffi_access_refuse_bytes(region->address, 1)) {
        return "not evaluated, since it calls a pointer to memory that cannot be read";
    }
    return ffi_allocations_find(thread, region->address, &data)
               ? "not evaluated, since it calls a pointer to an array or a struct"
               : NULL;
}

/* To read a declaration that names a new type would make the real call fail. */
static bool can_be_read_twice(const char *declaration) {
    const char *brace = strchr(declaration, '{');
    size_t keyword = strlen("struct");
    return !brace || (strncmp(declaration, "struct", keyword) == 0 &&
                      declaration + keyword + strspn(declaration + keyword, " ") == brace);
}

/* An object of variable length takes its length, and then its initializers. */
static const char *refuse_creation(lua_State *thread, int count) {
    bool has_many = lua_istable(thread, count) || lua_type(thread, count) == LUA_TSTRING;
    if (count < 3 || !has_many ||
        (lua_type(thread, 1) == LUA_TSTRING && !can_be_read_twice(lua_tostring(thread, 1)))) {
        return NULL;
    }
    lua_pushvalue(thread, 1);
    ffi_access_apply(thread, "ffi", "typeof", 1);
    int type = lua_gettop(thread);
    lua_pushvalue(thread, type);
    ffi_access_apply(thread, "ffi", "sizeof", 1);
    lua_pushvalue(thread, type);
    lua_pushvalue(thread, 2);
    ffi_access_apply(thread, "ffi", "sizeof", 2);
    if (!ffi_is_cdata(thread, type) || !lua_isnil(thread, -2) || lua_isnil(thread, -1)) {
        return NULL;
    }
    int32_t id;
    memcpy(&id, lua_topointer(thread, type), sizeof id);
    return ffi_access_refuse_initializers(thread, ffi_type_find(thread, id),
                                          (size_t)lua_tointeger(thread, -1), 3, count);
}

/* A type makes an object when it is called, and a record may have a __call of its own. */
static const char *refuse_call(lua_State *thread, int count) {
    FfiRegion region = ffi_access_region(thread, 1);
    if (region.kind == FFI_OPAQUE) {
        return refuse_creation(thread, count);
    }
    bool is_function = region.kind == FFI_POINTER && region.element.kind == FFI_FUNCTION;
    return is_function ? refuse_callee(thread, &region) : NULL;
}

static void follow_arithmetic(lua_State *thread, int pointer, int distance, int sign) {
    FfiRegion region =
        ffi_is_cdata(thread, pointer) ? ffi_access_region(thread, pointer) : (FfiRegion){0};
    int64_t count;
    if ((region.kind == FFI_POINTER || region.kind == FFI_ARRAY) &&
        ffi_access_to_integer(thread, distance, &count)) {
        ffi_allocations_derive(thread, region.address,
                               region.address + (size_t)(sign * count) * region.element.size);
    }
}

/* ---- String buffers ---- */

static bool is_method_of(lua_State *thread, int buffer, int function, const char *name) {
    if (!luaL_getmetafield(thread, buffer, name)) {
        return false;
    }
    bool is_same = lua_rawequal(thread, function, -1);
    lua_pop(thread, 1);
    return is_same;
}

static bool is_buffer(lua_State *thread, int index) {
    if (lua_type(thread, index) != LUA_TUSERDATA ||
        !luaL_getmetafield(thread, index, "__metatable")) {
        return false;
    }
    bool is_named =
        lua_type(thread, -1) == LUA_TSTRING && strcmp(lua_tostring(thread, -1), "buffer") == 0;
    lua_pop(thread, 1);
    return is_named;
}

/* The program may have set a buffer to memory that has gone. Only the ends are tried, or else to
 * fill a large buffer would take quadratic time. */
static const char *refuse_buffer(lua_State *thread, int index) {
    int top = lua_gettop(thread);
    const char *refusal = NULL;
    uintptr_t start;
    if (luaL_getmetafield(thread, index, "ref") && lua_iscfunction(thread, -1)) {
        lua_pushvalue(thread, index);
        if (lua_pcall(thread, 1, 2, 0) == LUA_OK && lua_tointeger(thread, -1) > 0 &&
            ffi_access_to_address(thread, top + 1, &start)) {
            refusal = ffi_access_refuse_bytes(start, 1);
            refusal =
                refusal ? refusal
                        : ffi_access_refuse_bytes(start + (size_t)lua_tointeger(thread, -1) - 1, 1);
        }
    }
    lua_settop(thread, top);
    return refusal;
}

static const char *refuse_buffers(lua_State *thread, int function, int count) {
    bool is_method = is_buffer(thread, 1);
    bool sets = is_method && is_method_of(thread, 1, function, "set");
    bool empties = sets || (is_method && (is_method_of(thread, 1, function, "reset") ||
                                          is_method_of(thread, 1, function, "free")));
    for (int number = empties ? 2 : 1; number <= count; number++) {
        const char *refusal = is_buffer(thread, number) ? refuse_buffer(thread, number) : NULL;
        if (refusal) {
            return refusal;
        }
    }
    bool takes_pointer = sets || (is_method && is_method_of(thread, 1, function, "putcdata"));
    return takes_pointer && ffi_is_cdata(thread, 2) ? refuse_string(thread, 2) : NULL;
}

/* ---- Arguments ---- */

/* Whether the operation may copy a record that is its argument of this number. A call hands its
 * arguments to a constructor, or to C, and neither has any use for a bad one. */
static bool copies_argument(FfiOperation operation, int number) {
    return operation == OPERATION_WRITE
               ? number == 3
               : number > 1 && (operation == OPERATION_CREATE || operation == OPERATION_CALL);
}

/* Adds the table on top of the stack to a queue, which also has its tables as keys. */
static void enqueue(lua_State *thread, int queue, int *count) {
    lua_pushvalue(thread, -1);
    lua_rawget(thread, queue);
    if (lua_isnil(thread, -1)) {
        lua_pushvalue(thread, -2);
        lua_rawseti(thread, queue, ++*count);
        lua_pushvalue(thread, -2);
        lua_pushboolean(thread, true);
        lua_rawset(thread, queue);
    }
    lua_pop(thread, 1);
}

/* An initializer is copied with all the tables in it. */
static const char *refuse_table(lua_State *thread, int index) {
    lua_newtable(thread);
    int queue = lua_gettop(thread);
    int count = 0;
    lua_pushvalue(thread, index);
    enqueue(thread, queue, &count);
    const char *refusal = NULL;
    for (int next = 1; next <= count && !refusal; next++) {
        lua_settop(thread, queue);
        lua_rawgeti(thread, queue, next);
        for (lua_pushnil(thread); !refusal && lua_next(thread, queue + 1); lua_pop(thread, 1)) {
            if (lua_istable(thread, -1)) {
                enqueue(thread, queue, &count);
            }
            refusal = ffi_access_refuse_reference(thread, lua_gettop(thread), true);
        }
    }
    lua_settop(thread, queue - 1);
    return refusal;
}

static const char *refuse_argument(lua_State *thread, int number, bool is_copied) {
    if (!ffi_is_cdata(thread, number)) {
        return is_copied && lua_istable(thread, number) ? refuse_table(thread, number) : NULL;
    }
    FfiRegion region = ffi_access_region(thread, number);
    if (!region.is_owned) {
        return ffi_access_refuse_reference(thread, number, is_copied);
    }
    ffi_allocations_add(thread, number, (FfiSpan){region.address, region.size});
    return NULL;
}

static const char *refuse_operation(lua_State *thread, FfiOperation operation, int function,
                                    int count) {
    size_t length;
    switch (operation) {
    case OPERATION_USE:
        return refuse_buffers(thread, function, count);
    case OPERATION_ADD:
        follow_arithmetic(thread, 1, 2, 1);
        follow_arithmetic(thread, 2, 1, 1);
        return NULL;
    case OPERATION_SUBTRACT:
        follow_arithmetic(thread, 1, 2, -1);
        return NULL;
    case OPERATION_CREATE:
        return refuse_creation(thread, count);
    case OPERATION_READ:
        return ffi_is_cdata(thread, 1) ? ffi_access_refuse_read(thread, 1, 2) : NULL;
    case OPERATION_WRITE:
        return ffi_is_cdata(thread, 1) ? ffi_access_refuse_store(thread, 1, 2, 3) : NULL;
    case OPERATION_CALL:
        return ffi_is_cdata(thread, 1) ? refuse_call(thread, count) : NULL;
    case OPERATION_STRING:
        return refuse_string(thread, 1);
    case OPERATION_COPY:
        return refuse_copy(thread, 1);
    case OPERATION_FILL:
        return to_length(thread, 2, &length) ? ffi_access_refuse_target(thread, 1, length) : NULL;
    default:
        return NULL;
    }
}

const char *ffi_call_refuse(lua_State *thread, lua_Debug *event) {
    /* In LuaJIT's hook, the stack is that of the function, and holds its arguments. */
    int count = lua_gettop(thread);
    /* Those that are missing become nil. */
    lua_settop(thread, count + JUDGED_ARGUMENT_COUNT);
    lua_getinfo(thread, "f", event);
    int function = lua_gettop(thread);
    FfiOperation operation = find_operation(thread, function);
    /* Other calls must not need the room, which a stop at an overflow lacks. */
    if (operation != OPERATION_NONE) {
        luaL_checkstack(thread, 3 * LUA_MINSTACK, NULL);
    }
    const char *refusal = NULL;
    int first = operation == OPERATION_MEASURE ? 2 : 1;
    for (int number = first; operation != OPERATION_NONE && number <= count && !refusal; number++) {
        refusal = refuse_argument(thread, number, copies_argument(operation, number));
    }
    refusal = refusal ? refusal : refuse_operation(thread, operation, function, count);
    lua_settop(thread, count);
    return refusal;
}

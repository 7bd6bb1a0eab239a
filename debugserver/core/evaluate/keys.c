#include "core/evaluate/keys.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "text/array.h"

enum {
    /* A few scattered keys can make the length operator give any size at all. */
    SEQUENCE_LIMIT = 1 << 30,
};

typedef enum Rank {
    RANK_NUMBER,
    RANK_STRING,
    RANK_BOOLEAN,
    RANK_OBJECT,
    RANK_LIBRARY_NAME,
} Rank;

/* The members in the order that they are compared. Most comparisons end at `lead`, without a visit
 * to the string. */
typedef struct SortKey {
    Rank rank;
    int slot;
    uint64_t lead;
    const char *bytes;
    int64_t tail; /* A string's length, or an integer that a double may not hold. */
} SortKey;

static const char *const library_names[] = {
    "_G",        "_VERSION",     "arg",    "assert", "bit",      "bit32",      "collectgarbage",
    "coroutine", "debug",        "dofile", "error",  "gcinfo",   "getfenv",    "getmetatable",
    "io",        "ipairs",       "jit",    "load",   "loadfile", "loadstring", "math",
    "module",    "newproxy",     "next",   "os",     "package",  "pairs",      "pcall",
    "print",     "rawequal",     "rawget", "rawlen", "rawset",   "require",    "select",
    "setfenv",   "setmetatable", "string", "table",  "tonumber", "tostring",   "type",
    "unpack",    "utf8",         "warn",   "xpcall",
};

int keys_sequence_length(lua_State *thread, int table) {
    size_t length = compat_raw_length(thread, table);
    return length > SEQUENCE_LIMIT ? 0 : (int)length;
}

bool keys_next(lua_State *thread, int table, int length) {
    while (lua_next(thread, table)) {
        lua_pop(thread, 1);
        if (length == 0 || lua_type(thread, -1) != LUA_TNUMBER) {
            return true;
        }
        lua_Number key = lua_tonumber(thread, -1);
        if (key < 1 || key > length || key != (int)key) {
            return true;
        }
    }
    return false;
}

int keys_count(lua_State *thread, int table, int limit) {
    int top = lua_gettop(thread);
    table = compat_absolute_index(thread, table);
    int length = keys_sequence_length(thread, table);
    int count = 0;
    for (lua_pushnil(thread); count < limit && keys_next(thread, table, length);) {
        count++;
    }
    lua_settop(thread, top);
    return count;
}

static bool is_library_name(const char *name) {
    for (size_t index = 0; index < COUNT_OF(library_names); index++) {
        if (name[0] == library_names[index][0] && strcmp(name, library_names[index]) == 0) {
            return true;
        }
    }
    return false;
}

static SortKey string_key(lua_State *thread, KeyOrder order) {
    size_t length;
    const char *bytes = lua_tolstring(thread, -1, &length);
    bool is_last = order == KEYS_LIBRARY_LAST && is_library_name(bytes);
    return (SortKey){is_last ? RANK_LIBRARY_NAME : RANK_STRING, 0, 0, bytes, (int64_t)length};
}

/* The keys of a large table tend to begin alike, so a lead starts after what all strings share. */
static void set_string_leads(SortKey *keys, int count) {
    const char *first = NULL;
    int64_t shared = INT64_MAX;
    for (SortKey *key = keys; key < keys + count && shared > 0; key++) {
        if (!key->bytes) {
            continue;
        }
        first = first ? first : key->bytes;
        shared = key->tail < shared ? key->tail : shared;
        for (int64_t index = 0; index < shared; index++) {
            shared = first[index] == key->bytes[index] ? shared : index;
        }
    }
    for (SortKey *key = keys; key < keys + count; key++) {
        for (int64_t index = shared; key->bytes && index - shared < (int64_t)sizeof key->lead;
             index++) {
            key->lead = key->lead << 8 | (index < key->tail ? (unsigned char)key->bytes[index] : 0);
        }
    }
}

/* The bits of a double rise with its magnitude, so negative ones are inverted. */
static SortKey number_key(lua_State *thread) {
    const uint64_t sign = UINT64_C(1) << 63;
    double number = lua_tonumber(thread, -1);
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return (SortKey){
        .rank = RANK_NUMBER,
        .lead = bits & sign ? ~bits : bits | sign,
        .tail = compat_is_integer(thread, -1) ? lua_tointeger(thread, -1) : 0,
    };
}

static SortKey sort_key(lua_State *thread, KeyOrder order) {
    switch (lua_type(thread, -1)) {
    case LUA_TSTRING:
        return string_key(thread, order);
    case LUA_TNUMBER:
        return number_key(thread);
    case LUA_TBOOLEAN:
        return (SortKey){.rank = RANK_BOOLEAN, .lead = (uint64_t)lua_toboolean(thread, -1)};
    default:
        return (SortKey){.rank = RANK_OBJECT, .lead = (uintptr_t)lua_topointer(thread, -1)};
    }
}

static int compare(const void *left_key, const void *right_key) {
    const SortKey *left = left_key;
    const SortKey *right = right_key;
    if (left->rank != right->rank) {
        return left->rank < right->rank ? -1 : 1;
    }
    if (left->lead != right->lead) {
        return left->lead < right->lead ? -1 : 1;
    }
    int64_t shared = left->tail < right->tail ? left->tail : right->tail;
    int order = left->bytes ? memcmp(left->bytes, right->bytes, (size_t)shared) : 0;
    return order ? order : (left->tail > right->tail) - (left->tail < right->tail);
}

int keys_push_sorted(lua_State *thread, int table, int limit, KeyOrder order) {
    table = compat_absolute_index(thread, table);
    int capacity = keys_count(thread, table, limit);
    lua_createtable(thread, capacity, 0);
    lua_createtable(thread, capacity, 0);
    int unsorted = lua_gettop(thread);

    /* Outside Lua's heap, where so much garbage would start a collection. Nothing below raises. */
    SortKey *keys = malloc(((size_t)capacity + 1) * sizeof *keys);
    if (!keys) {
        return luaL_error(thread, "not enough memory");
    }
    int length = keys_sequence_length(thread, table);
    int count = 0;
    for (lua_pushnil(thread); count < capacity && keys_next(thread, table, length); count++) {
        keys[count] = sort_key(thread, order);
        keys[count].slot = count + 1;
        lua_pushvalue(thread, -1);
        lua_rawseti(thread, unsorted, count + 1);
    }
    lua_settop(thread, unsorted);
    set_string_leads(keys, count);
    qsort(keys, (size_t)count, sizeof *keys, compare);
    for (int index = 0; index < count; index++) {
        lua_rawgeti(thread, unsorted, keys[index].slot);
        lua_rawseti(thread, unsorted - 1, index + 1);
    }
    free(keys);
    lua_pop(thread, 1);
    return count;
}

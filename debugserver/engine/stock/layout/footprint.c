/* The sizes are those of each Lua's default build for a 64-bit processor. A table's own fields are
 * read only after they have given the very sizes that the collector counts for some new tables. */
#include "engine/footprint.h"

#include <stdint.h>
#include <string.h>

#include "engine/compat/frames.h"
#include "text/array.h"

typedef struct ObjectSizes {
    size_t table;
    size_t element; /* In the array part. */
    size_t node;
    size_t array_size_offset;
    size_t nodes_offset;
    size_t value;
    size_t lua_closure;
    size_t c_closure;
    size_t upvalue;
    size_t userdata;
    size_t new_coroutine;
} ObjectSizes;

/* By minor version, with LuaJIT first. */
static const ObjectSizes all_sizes[] = {
    {64, 8, 24, 48, 40, 8, 40, 48, 48, 48, 480},   {64, 16, 40, 56, 32, 16, 40, 40, 40, 40, 1224},
    {56, 16, 40, 12, 24, 16, 32, 32, 40, 40, 848}, {56, 16, 32, 12, 24, 16, 32, 32, 32, 40, 856},
    {56, 16, 24, 12, 24, 16, 32, 32, 40, 32, 928}, {48, 9, 24, 12, 24, 16, 32, 32, 40, 32, 936},
};

enum {
    STRING_HEADER = 24,
    CDATA_HEADER = 16,
    PUC_FLAGS_OFFSET = 10,
    PUC_NODE_BITS_OFFSET = 11,
    LUAJIT_NODE_MASK_OFFSET = 52,
    /* Lua 5.4 sets this flag while the array is larger than its field says. */
    ARRAY_SIZE_IS_HINT = 1 << 7,
    /* Lua 5.5 keeps these before an array, and before more than four nodes. */
    ARRAY_HINT_SIZE = 4,
    FREE_NODE_POINTER_SIZE = 8,
    /* In a closure of Lua 5.1's. */
    FIRST_UPVALUE_WORD = 5,
    /* A guess at the record of a call, and its slots. */
    FRAME_SIZE = 160,
    FRAMES_IN_NEW_COROUTINE = 4,
};

static bool is_luajit(const Footprint *footprint) {
    return LUA_VERSION_NUM == 501 && footprint->sizes == all_sizes;
}

static size_t read_count(const uint8_t *field) {
    uint32_t count;
    memcpy(&count, field, sizeof count);
    return count;
}

static const void *read_nodes(const Footprint *footprint, const uint8_t *table) {
    const void *nodes;
    memcpy(&nodes, table + footprint->sizes->nodes_offset, sizeof nodes);
    return nodes;
}

static size_t power_of_two_from(size_t count) {
    size_t power = count > 0;
    while (power < count) {
        power *= 2;
    }
    return power;
}

static size_t table_size(const Footprint *footprint, size_t element_count, size_t node_count) {
    const ObjectSizes *sizes = footprint->sizes;
    size_t size = sizes->table + element_count * sizes->element + node_count * sizes->node;
    if (LUA_VERSION_NUM >= 505) {
        size += element_count > 0 ? ARRAY_HINT_SIZE : 0;
        size += node_count > 4 ? FREE_NODE_POINTER_SIZE : 0;
    }
    return size;
}

static size_t measure_table(const Footprint *footprint, const uint8_t *table) {
    size_t element_count = read_count(table + footprint->sizes->array_size_offset);
    if (LUA_VERSION_NUM == 504 && (table[PUC_FLAGS_OFFSET] & ARRAY_SIZE_IS_HINT)) {
        element_count = power_of_two_from(element_count);
    }
    size_t node_count = is_luajit(footprint) ? read_count(table + LUAJIT_NODE_MASK_OFFSET) + 1
                                             : (size_t)1 << (table[PUC_NODE_BITS_OFFSET] & 31);
    bool has_nodes = read_nodes(footprint, table) != footprint->empty_nodes;
    return table_size(footprint, element_count, has_nodes ? node_count : 0);
}

static size_t estimate_table(const Footprint *footprint, lua_State *thread, int index) {
    size_t count = 0;
    for (lua_pushnil(thread); lua_next(thread, index); lua_pop(thread, 1)) {
        count++;
    }
    size_t length = compat_raw_length(thread, index);
    length = length < count ? length : count;
    return table_size(footprint, power_of_two_from(length), power_of_two_from(count - length));
}

static size_t heap_size(lua_State *thread) {
    return (size_t)lua_gc(thread, LUA_GCCOUNT, 0) * 1024 + (size_t)lua_gc(thread, LUA_GCCOUNTB, 0);
}

/* Pushes a new table, and gives what it has cost. */
static size_t push_sample(lua_State *thread, int element_count, int entry_count) {
    size_t before = heap_size(thread);
    lua_createtable(thread, element_count, entry_count);
    return heap_size(thread) - before;
}

Footprint footprint_learn(lua_State *thread) {
    static const int samples[][2] = {{50, 0}, {0, 3}, {300, 60}};
    const ObjectSizes *sizes = &all_sizes[compat_is_luajit(thread) ? 0 : LUA_VERSION_NUM % 100];
    Footprint footprint = {.upvalue_size = sizes->upvalue, .sizes = sizes};
    int top = lua_gettop(thread);
    luaL_checkstack(thread, LUA_MINSTACK, NULL);
    footprint.is_exact = push_sample(thread, 0, 0) == sizes->table;
    if (footprint.is_exact) {
        footprint.empty_nodes = read_nodes(&footprint, lua_topointer(thread, -1));
    }
    for (size_t index = 0; index < COUNT_OF(samples) && footprint.is_exact; index++) {
        size_t cost = push_sample(thread, samples[index][0], samples[index][1]);
        footprint.is_exact = cost == measure_table(&footprint, lua_topointer(thread, -1));
    }
    lua_settop(thread, top);
    return footprint;
}

static size_t measure_string(const Footprint *footprint, size_t length) {
    enum {
        SHORT_LIMIT = 40
    };
    size_t size = STRING_HEADER + length + 1;
    if (is_luajit(footprint)) {
        return (size + 3) / 4 * 4;
    }
    return size + (LUA_VERSION_NUM >= 505 && length > SHORT_LIMIT ? sizeof(void *) : 0);
}

static size_t measure_function(const ObjectSizes *sizes, lua_State *thread, int index) {
    lua_Debug record;
    lua_pushvalue(thread, index);
    lua_getinfo(thread, ">u", &record);
    size_t count = (size_t)record.nups;
    if (!lua_iscfunction(thread, index)) {
        return sizes->lua_closure + count * sizeof(void *);
    }
    return count == 0 && LUA_VERSION_NUM >= 502 ? 0 : sizes->c_closure + count * sizes->value;
}

static size_t measure_userdata(const ObjectSizes *sizes, lua_State *thread, int index) {
    size_t size = sizes->userdata + compat_raw_length(thread, index);
    for (int number = 1; LUA_VERSION_NUM >= 504 && compat_push_user_value(thread, index, number);
         number++) {
        size += sizes->value + (number == 1 ? sizeof(void *) : 0);
        lua_pop(thread, 1);
    }
    return size;
}

static size_t estimate_coroutine(const ObjectSizes *sizes, lua_State *coroutine) {
    size_t size = sizes->new_coroutine;
    lua_Debug frame;
    for (int level = 0; compat_next_frame(coroutine, level, &frame); level++) {
        size += level < FRAMES_IN_NEW_COROUTINE ? 0 : FRAME_SIZE;
    }
    return size;
}

size_t footprint_of(const Footprint *footprint, lua_State *thread, int index) {
    switch (lua_type(thread, index)) {
    case LUA_TSTRING:
        return measure_string(footprint, compat_raw_length(thread, index));
    case LUA_TTABLE:
        return footprint->is_exact ? measure_table(footprint, lua_topointer(thread, index))
                                   : estimate_table(footprint, thread, index);
    case LUA_TFUNCTION:
        return measure_function(footprint->sizes, thread, index);
    case LUA_TUSERDATA:
        return measure_userdata(footprint->sizes, thread, index);
    case LUA_TTHREAD:
        return estimate_coroutine(footprint->sizes, lua_tothread(thread, index));
    default:
        return CDATA_HEADER;
    }
}

size_t footprint_of_code(lua_State *thread, int index) {
    (void)thread;
    (void)index;
    return 0;
}

const void *footprint_upvalue_id(const Footprint *footprint, lua_State *thread, int index,
                                 int number) {
    if (compat_can_join_upvalues(thread) || !footprint->is_exact) {
        return compat_upvalue_id(thread, index, number);
    }
    const void *const *words = lua_topointer(thread, index);
    return words[FIRST_UPVALUE_WORD + number - 1];
}

#include "core/common/rebuilt.h"

#include "engine/compat/compat.h"
#include "text/encoding.h"

/* Their addresses are keys in the registry. */
static const char rebuilt_key, objects_key;

void rebuilt_install(lua_State *thread, Rebuilt *rebuilt) {
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &objects_key);
    lua_pushlightuserdata(thread, rebuilt);
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &rebuilt_key);
}

Rebuilt *rebuilt_of(lua_State *thread) {
    compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &rebuilt_key);
    Rebuilt *rebuilt = lua_touserdata(thread, -1);
    lua_pop(thread, 1);
    return rebuilt;
}

static void push_object(lua_State *thread, uint32_t number) {
    compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &objects_key);
    lua_rawgeti(thread, -1, (int)number + 1);
    lua_remove(thread, -2);
}

/* The file's keys could be the debugger's own, so its registry is an ordinary table here. */
void rebuilt_push_registry(lua_State *thread) {
    const Rebuilt *rebuilt = rebuilt_of(thread);
    if (rebuilt) {
        push_object(thread, snapshot_find_fact(rebuilt->snapshot, "registry").index);
    } else {
        lua_pushvalue(thread, LUA_REGISTRYINDEX);
    }
}

/* The address of an empty userdata is that of whatever follows it. */
static uint64_t key_of(lua_State *thread, int index) {
    return (uintptr_t)lua_topointer(thread, index) - (lua_type(thread, index) == LUA_TUSERDATA);
}

/* Tables are the most numerous, and their addresses are seldom shown. */
static void number_objects(lua_State *thread, Rebuilt *rebuilt, bool tables) {
    const Snapshot *snapshot = rebuilt->snapshot;
    for (uint32_t number = 0; number < snapshot_count(snapshot, SECTION_OBJECTS); number++) {
        SavedValue object = {SAVED_OBJECT, .index = number};
        if (snapshot_is(snapshot, object, SAVED_TABLE) == tables) {
            push_object(thread, number);
            /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is never followed. */
            void *entry = (void *)((uintptr_t)number + 1);
            word_map_set(&rebuilt->numbers, key_of(thread, -1), entry);
            lua_pop(thread, 1);
        }
    }
}

bool rebuilt_find(lua_State *thread, int index, uint32_t *number) {
    Rebuilt *rebuilt = rebuilt_of(thread);
    if (!rebuilt || lua_type(thread, index) < LUA_TTABLE) {
        return false;
    }
    bool is_table = lua_istable(thread, index);
    if (!rebuilt->has_numbered[is_table]) {
        rebuilt->has_numbered[is_table] = true;
        number_objects(thread, rebuilt, is_table);
    }
    uintptr_t entry = (uintptr_t)word_map_get(&rebuilt->numbers, key_of(thread, index));
    *number = (uint32_t)entry - 1;
    return entry != 0;
}

uint64_t rebuilt_address(lua_State *thread, int index) {
    uint32_t number;
    return rebuilt_find(thread, index, &number)
               ? snapshot_object(rebuilt_of(thread)->snapshot, number).address
               : (uintptr_t)lua_topointer(thread, index);
}

bool rebuilt_describe_cdata(lua_State *thread, int index, Text *text) {
    uint32_t number;
    if (lua_type(thread, index) != LUA_TUSERDATA || !rebuilt_find(thread, index, &number)) {
        return false;
    }
    const Snapshot *snapshot = rebuilt_of(thread)->snapshot;
    SavedObject object = snapshot_object(snapshot, number);
    SavedText description = snapshot_text(snapshot, object.description);
    text_append_escaped(text, description.bytes, description.length);
    return object.kind == SAVED_CDATA;
}

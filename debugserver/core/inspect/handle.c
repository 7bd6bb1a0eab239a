/* The store holds, for each handle: [id] its record, [-id] its value, and [identity] its id. */
#include "core/inspect/handle.h"

#include <stdlib.h>
#include <string.h>

#include "core/evaluate/console_locals.h"
#include "text/hash.h"

enum {
    CACHE_SLOT = 0
};

typedef struct HandleRecord {
    Handle handle;
    char path[];
} HandleRecord;

void inspector_release(Inspector *inspector) {
    for (int which = 0; which < SCRATCH_COUNT; which++) {
        text_free(&inspector->scratch[which]);
    }
    console_locals_release(inspector->evaluator);
    if (!inspector->has_store) {
        return;
    }
    inspector->has_store = false;
    lua_pushnil(inspector->thread);
    compat_raw_set_pointer(inspector->thread, LUA_REGISTRYINDEX, inspector);
}

static int push_store(Inspector *inspector) {
    if (!inspector->has_store) {
        lua_newtable(inspector->thread);
        compat_raw_set_pointer(inspector->thread, LUA_REGISTRYINDEX, inspector);
        inspector->has_store = true;
    }
    compat_raw_get_pointer(inspector->thread, LUA_REGISTRYINDEX, inspector);
    return lua_gettop(inspector->thread);
}

static void push_identity(Inspector *inspector, const Handle *handle, int index) {
    lua_State *thread = inspector->thread;
    bool is_string = lua_type(thread, index) == LUA_TSTRING;
    const uintptr_t parts[] = {
        (uintptr_t)(is_string ? lua_tostring(thread, index) : lua_topointer(thread, index)),
        (uintptr_t)handle->frame.thread,
        (uintptr_t)handle->frame.level,
        handle->kind,
        handle->window.filter,
        (uintptr_t)handle->window.start,
        (uintptr_t)handle->window.count,
    };
    Text *identity = inspector_scratch(inspector, SCRATCH_IDENTITY);
    text_append(identity, parts, sizeof parts);
    text_append_string(identity, handle->path);
    /* Lua before 5.4 hashes only some bytes of a long string, and the last ones among them. */
    uint64_t hash = hash_bytes(text_string(identity), identity->length);
    text_append(identity, &hash, sizeof hash);
    if (identity->failed) {
        luaL_error(thread, "not enough memory");
    }
    lua_pushlstring(thread, identity->bytes, identity->length);
}

static int store_handle(Inspector *inspector, int store, Handle handle, int index) {
    lua_State *thread = inspector->thread;
    handle.id = inspector->debuggee->frontend->new_id(inspector->debuggee->context);
    if (!handle.id) {
        luaL_error(thread, "no more references can be issued");
    }
    if (!handle.window.count) {
        handle.whole = handle.id;
    }

    size_t path_size = strlen(handle.path) + 1;
    HandleRecord *record = lua_newuserdata(thread, sizeof *record + path_size);
    record->handle = handle;
    record->handle.path = memcpy(record->path, handle.path, path_size);
    lua_rawseti(thread, store, handle.id);
    lua_pushvalue(thread, index);
    lua_rawseti(thread, store, -handle.id);
    return handle.id;
}

int handle_add(Inspector *inspector, Handle handle, int index) {
    lua_State *thread = inspector->thread;
    index = compat_absolute_index(thread, index);
    if (!handle.path) {
        handle.path = "";
    }
    int store = push_store(inspector);
    push_identity(inspector, &handle, index);
    lua_pushvalue(thread, -1);
    lua_rawget(thread, store);
    int id = (int)lua_tointeger(thread, -1);
    lua_pop(thread, 1);
    if (!id) {
        id = store_handle(inspector, store, handle, index);
        lua_pushinteger(thread, id);
        lua_rawset(thread, store);
    }
    lua_settop(thread, store - 1);
    return id;
}

const Handle *handle_find(Inspector *inspector, int id) {
    lua_State *thread = inspector->thread;
    int store = push_store(inspector);
    lua_rawgeti(thread, store, id);
    const HandleRecord *record = lua_touserdata(thread, -1);
    if (id <= 0 || !record) {
        luaL_error(thread, "reference %d is unknown or stale", id);
    }
    lua_rawgeti(thread, store, -id);
    lua_replace(thread, store);
    lua_settop(thread, store);
    return &record->handle;
}

void handle_push_cache(Inspector *inspector) {
    lua_State *thread = inspector->thread;
    int store = push_store(inspector);
    lua_rawgeti(thread, store, CACHE_SLOT);
    unsigned change_count = inspector->evaluator->change_count;
    if (lua_isnil(thread, -1) || inspector->cached_change_count != change_count) {
        inspector->cached_change_count = change_count;
        lua_newtable(thread);
        lua_pushvalue(thread, -1);
        lua_rawseti(thread, store, CACHE_SLOT);
    }
    lua_replace(thread, store);
    lua_settop(thread, store);
}

Text *inspector_scratch(Inspector *inspector, Scratch which) {
    Text *text = &inspector->scratch[which];
    if (text->failed) {
        text_free(text);
    }
    text_truncate(text, 0);
    return text;
}

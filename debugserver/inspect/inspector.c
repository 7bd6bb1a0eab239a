/* The store holds, for each handle: [id] its record, [-id] its value, and [identity] its id. */
#include "inspect/inspector.h"

#include <stdlib.h>
#include <string.h>

#include "text/hash.h"

enum {
    CACHE_SLOT = 0
};

struct Inspector {
    bool has_store;
    Text identity;
    Text scratch[SCRATCH_COUNT];
};

typedef struct HandleRecord {
    Handle handle;
    char path[];
} HandleRecord;

static int prepare(lua_State *thread) {
    compat_prepare(thread);
    return 0;
}

Inspector *inspector_create(lua_State *thread) {
    if (compat_protect(thread, prepare, NULL) != LUA_OK) {
        lua_pop(thread, 1);
        return NULL;
    }
    return calloc(1, sizeof(Inspector));
}

static void free_texts(Inspector *inspector) {
    text_free(&inspector->identity);
    for (int which = 0; which < SCRATCH_COUNT; which++)
        text_free(&inspector->scratch[which]);
}

void inspector_release(Inspector *inspector, lua_State *thread) {
    free_texts(inspector);
    if (!inspector->has_store)
        return;
    inspector->has_store = false;
    lua_pushnil(thread);
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, inspector);
}

void inspector_destroy(Inspector *inspector) {
    if (inspector)
        free_texts(inspector);
    free(inspector);
}

static int push_store(Request *request) {
    Inspector *inspector = request->target->inspector;
    if (!inspector->has_store) {
        lua_newtable(request->thread);
        compat_raw_set_pointer(request->thread, LUA_REGISTRYINDEX, inspector);
        inspector->has_store = true;
    }
    compat_raw_get_pointer(request->thread, LUA_REGISTRYINDEX, inspector);
    return lua_gettop(request->thread);
}

static void push_identity(Request *request, const Handle *handle, int index) {
    lua_State *thread = request->thread;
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
    Text *identity = &request->target->inspector->identity;
    text_truncate(identity, 0);
    text_append(identity, parts, sizeof parts);
    text_append_string(identity, handle->path);
    /* Lua before 5.4 hashes only some bytes of a long string, and the last ones among them. */
    uint64_t hash = hash_bytes(text_string(identity), identity->length);
    text_append(identity, &hash, sizeof hash);
    if (identity->failed)
        luaL_error(thread, "not enough memory");
    lua_pushlstring(thread, identity->bytes, identity->length);
}

static int store_handle(Request *request, int store, Handle handle, int index) {
    lua_State *thread = request->thread;
    handle.id = target_new_id(request->target);
    if (!handle.id)
        luaL_error(thread, "no more references can be issued");
    if (!handle.window.count)
        handle.whole = handle.id;

    size_t path_size = strlen(handle.path) + 1;
    HandleRecord *record = lua_newuserdata(thread, sizeof *record + path_size);
    record->handle = handle;
    record->handle.path = memcpy(record->path, handle.path, path_size);
    lua_rawseti(thread, store, handle.id);
    lua_pushvalue(thread, index);
    lua_rawseti(thread, store, -handle.id);
    return handle.id;
}

int inspector_add(Request *request, Handle handle, int index) {
    lua_State *thread = request->thread;
    index = compat_absolute_index(thread, index);
    if (!handle.path)
        handle.path = "";
    int store = push_store(request);
    push_identity(request, &handle, index);
    lua_pushvalue(thread, -1);
    lua_rawget(thread, store);
    int id = (int)lua_tointeger(thread, -1);
    lua_pop(thread, 1);
    if (!id) {
        id = store_handle(request, store, handle, index);
        lua_pushinteger(thread, id);
        lua_rawset(thread, store);
    }
    lua_settop(thread, store - 1);
    return id;
}

const Handle *inspector_find(Request *request, int id) {
    lua_State *thread = request->thread;
    int store = push_store(request);
    lua_rawgeti(thread, store, id);
    const HandleRecord *record = lua_touserdata(thread, -1);
    if (id <= 0 || !record)
        luaL_error(thread, "reference %d is unknown or stale", id);
    lua_rawgeti(thread, store, -id);
    lua_replace(thread, store);
    lua_settop(thread, store);
    return &record->handle;
}

void inspector_push_cache(Request *request) {
    lua_State *thread = request->thread;
    int store = push_store(request);
    lua_rawgeti(thread, store, CACHE_SLOT);
    if (lua_isnil(thread, -1)) {
        lua_newtable(thread);
        lua_pushvalue(thread, -1);
        lua_rawseti(thread, store, CACHE_SLOT);
    }
    lua_replace(thread, store);
    lua_settop(thread, store);
}

void inspector_invalidate(Request *request) {
    int store = push_store(request);
    lua_pushnil(request->thread);
    lua_rawseti(request->thread, store, CACHE_SLOT);
    lua_pop(request->thread, 1);
}

Text *inspector_scratch(Request *request, Scratch which) {
    Text *text = &request->target->inspector->scratch[which];
    if (text->failed)
        text_free(text);
    text_truncate(text, 0);
    return text;
}

void inspector_check(Request *request) {
    if (!arguments_failed(request_arguments(request)))
        return;
    lua_pushstring(request->thread, text_string(&request->error));
    text_free(&request->error);
    lua_error(request->thread);
}

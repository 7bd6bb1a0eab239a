#include "engine/stock/wrappers.h"

#include "engine/engine.h"
#include "engine/stock/errors.h"
#include "engine/stock/layout/closure.h"
#include "engine/stock/tracker.h"
#include "platform/detour.h"
#include "platform/host.h"

enum {
    DETOUR_LIMIT = 16,
};

/* Its address is the key in the registry of a table from each plain function to its wrapper. */
static const char wrapped_key;

/* ---- Lua's own functions ---- */

typedef struct StandardSearch {
    const char *name;
    lua_CFunction found;
} StandardSearch;

static void search_library(lua_State *scratch, StandardSearch *search, lua_CFunction open) {
    if (search->found) {
        return;
    }
    lua_pushcfunction(scratch, open);
    lua_call(scratch, 0, 1);
    if (search->name[0] == ':') {
        luaL_getmetatable(scratch, LUA_FILEHANDLE);
        lua_getfield(scratch, -1, "__index");
    }
    lua_getfield(scratch, -1, search->name + (search->name[0] == ':'));
    search->found = lua_tocfunction(scratch, -1);
}

static int find_standard(lua_State *scratch) {
    StandardSearch *search = lua_touserdata(scratch, 1);
    if (search->name[0] != ':') {
        search_library(scratch, search, luaopen_base);
    }
    if (search->name[0] != ':' && HOST_HAS(luaopen_debug, "luaopen_debug")) {
        search_library(scratch, search, luaopen_debug);
    }
    if (HOST_HAS(luaopen_io, "luaopen_io")) {
        search_library(scratch, search, luaopen_io);
    }
    return 0;
}

lua_CFunction wrappers_standard(const char *name) {
    StandardSearch search = {name, NULL};
    lua_State *scratch = HOST_HAS(luaL_newstate, "luaL_newstate") ? luaL_newstate() : NULL;
    if (scratch) {
        compat_protect(scratch, find_standard, &search);
        lua_close(scratch);
    }
    return search.found;
}

/* ---- Detours ---- */

/* Another OS thread may take it as soon as it is installed, without the lock. */
typedef struct FunctionDetour {
    lua_CFunction function;
    _Atomic lua_CFunction wrapper;
    _Atomic AnyFunction original;
} FunctionDetour;

static lua_CFunction original_of(const FunctionDetour *detour) {
    return (lua_CFunction)atomic_load(&detour->original);
}

/* They are added under the tracker's lock, and never removed. */
static FunctionDetour detours[DETOUR_LIMIT];
static size_t detour_count;

static bool is_used_by(lua_State *thread, const FunctionDetour *detour) {
    return wrappers_original(thread, detour->wrapper) == original_of(detour);
}

/* Every state of the process comes here, also one that has no debugger. */
static int take_detour(lua_State *thread, const FunctionDetour *detour) {
    return (is_used_by(thread, detour) ? atomic_load(&detour->wrapper)
                                       : original_of(detour))(thread);
}

static const FunctionDetour *find_detour(lua_CFunction function) {
    for (size_t index = 0; index < detour_count; index++) {
        if (detours[index].function == function) {
            return &detours[index];
        }
    }
    return NULL;
}

/* A host's own function could start with a loop, so only Lua's get one. */
static const FunctionDetour *provide_detour(lua_CFunction function, const char *name,
                                            lua_CFunction wrapper) {
    tracker_lock();
    const FunctionDetour *found = find_detour(function);
    tracker_unlock();
    if (found || !name || !engine_allows_traps() || function != wrappers_standard(name)) {
        return found;
    }
    errors_prepare(); /* It changes code too, and must have finished. */
    tracker_lock();
    if (!find_detour(function) && detour_count < DETOUR_LIMIT) {
        FunctionDetour *detour = &detours[detour_count];
        detour->function = function;
        detour->wrapper = wrapper;
        detour_count += detour_install((AnyFunction)function, (AnyFunction)take_detour, detour,
                                       &detour->original);
    }
    found = find_detour(function);
    tracker_unlock();
    return found;
}

/* ---- Wrapping ---- */

static void set_original(lua_State *thread, lua_CFunction wrapper, lua_CFunction original) {
    lua_pushlightuserdata(thread, (void *)original);
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, (const void *)wrapper);
}

void wrappers_push(lua_State *thread, int index, const char *name, lua_CFunction wrapper) {
    index = compat_absolute_index(thread, index);
    lua_CFunction function = lua_tocfunction(thread, index);
    set_original(thread, wrapper, function);
    if (closure_set_code(thread, index, wrapper)) {
        lua_pushvalue(thread, index);
        return;
    }
    const FunctionDetour *detour =
        LUA_VERSION_NUM >= 502 ? provide_detour(function, name, wrapper) : NULL;
    if (detour && detour->wrapper == wrapper) {
        set_original(thread, wrapper, original_of(detour));
    }
    /* A function with two names, as after `loadstring = load`, keeps its first wrapper. */
    if (detour && is_used_by(thread, detour)) {
        lua_pushvalue(thread, index);
        return;
    }
    compat_push_wrapper(thread, index, wrapper);
    if (compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &wrapped_key) != LUA_TTABLE) {
        lua_pop(thread, 1);
        lua_newtable(thread);
        lua_pushvalue(thread, -1);
        compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &wrapped_key);
    }
    lua_pushvalue(thread, index);
    lua_pushvalue(thread, -3);
    lua_rawset(thread, -3);
    lua_pop(thread, 1);
}

bool engine_push_wrapped(lua_State *thread) {
    if (compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &wrapped_key) != LUA_TTABLE) {
        lua_pop(thread, 1);
        return false;
    }
    lua_pushnil(thread);
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &wrapped_key);
    return true;
}

lua_CFunction wrappers_original(lua_State *thread, lua_CFunction wrapper) {
    compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, (const void *)wrapper);
    lua_CFunction original = (lua_CFunction)lua_touserdata(thread, -1);
    lua_pop(thread, 1);
    return original;
}

lua_CFunction wrappers_wrap(lua_State *thread, const char *name, lua_CFunction wrapper) {
    int table = lua_gettop(thread);
    if (!lua_istable(thread, table) || wrappers_original(thread, wrapper)) {
        return NULL;
    }
    const char *key = name + (name[0] == ':');
    compat_raw_get_field(thread, table, key);
    lua_CFunction function = lua_tocfunction(thread, -1);
    if (function) {
        lua_pushstring(thread, key);
        wrappers_push(thread, table + 1, name, wrapper);
        lua_rawset(thread, table);
    }
    lua_settop(thread, table);
    return function;
}

void wrappers_wrap_field(lua_State *thread, const char *module, const char *name,
                         lua_CFunction wrapper) {
    int top = lua_gettop(thread);
    compat_push_module(thread, module);
    wrappers_wrap(thread, name, wrapper);
    lua_settop(thread, top);
}

void wrappers_prevent_inlining(lua_State *thread) {
    if (compat_is_luajit(thread)) {
        closure_forget_builtin(thread);
    }
}

#include "engine/heap.h"

#include <string.h>

#include "engine/address_set.h"
#include "engine/compat/frames.h"

enum {
    /* Objects that are nested deeper wait in a table, so that no stack can overflow. */
    DEPTH_LIMIT = 16,
    SLOTS_PER_DEPTH = 4,
};

typedef struct Walk {
    lua_State *thread;
    int type; /* Of the objects that are all listed, or LUA_TNONE. */
    bool has_names;
    AddressSet seen;
    AddressSet named;        /* The functions whose chunk has one of the names. */
    const char *last_source; /* The chunk name that was last looked up, and the answer. */
    bool is_last_named;
    int depth;
    int waiting_count;
    int found_count;
} Walk;

/* The walk's own stack. */
enum {
    WALK_INDEX = 1,
    ROOT_INDEX,
    NAMES_INDEX,
    WAITING_INDEX,
    FOUND_INDEX,
};

static const char hidden_key;

void heap_hide(lua_State *thread) {
    lua_pushboolean(thread, true);
    compat_raw_set_pointer(thread, -2, &hidden_key);
}

bool heap_is_hidden(lua_State *thread, int index) {
    bool has_mark = compat_raw_get_pointer(thread, index, &hidden_key) != LUA_TNIL;
    lua_pop(thread, 1);
    return has_mark;
}

static void add(const Walk *walk, AddressSet *set, uintptr_t address) {
    if (!address_set_add(set, address)) {
        luaL_error(walk->thread, "not enough memory");
    }
}

/* Making a string for a lookup could run a finalizer, which might change a table under the walk. */
static bool is_among_names(lua_State *thread, const char *source, size_t length) {
    bool is_found = false;
    for (lua_pushnil(thread); lua_next(thread, NAMES_INDEX); lua_pop(thread, 1)) {
        size_t name_length;
        const char *name = lua_tolstring(thread, -2, &name_length);
        is_found |= name_length == length && memcmp(name, source, length) == 0;
    }
    return is_found;
}

static bool has_one_of_names(Walk *walk, int function) {
    lua_State *thread = walk->thread;
    lua_Debug record;
    lua_pushvalue(thread, function);
    lua_getinfo(thread, ">S", &record);
    if (record.what[0] == 'C') {
        lua_pushvalue(thread, function);
        lua_rawget(thread, NAMES_INDEX);
        bool is_key = !lua_isnil(thread, -1);
        lua_pop(thread, 1);
        return is_key;
    }
    if (record.source != walk->last_source) {
        walk->last_source = record.source;
        walk->is_last_named = is_among_names(thread, record.source, compat_source_length(&record));
    }
    return walk->is_last_named;
}

static void explore(Walk *walk, int index, int type);

static bool reach_object(Walk *walk, int index, int type) {
    lua_State *thread = walk->thread;
    /* The address of an empty userdata is that of whatever follows it. */
    uintptr_t address = (uintptr_t)lua_topointer(thread, index) - (type == LUA_TUSERDATA);
    bool may_be_named = type == LUA_TFUNCTION && walk->has_names;
    if (address_set_has(&walk->seen, address)) {
        return may_be_named && address_set_has(&walk->named, address);
    }
    add(walk, &walk->seen, address);
    bool is_named = may_be_named && has_one_of_names(walk, index);
    if (is_named) {
        add(walk, &walk->named, address);
    }
    if (walk->depth < DEPTH_LIMIT) {
        explore(walk, index, type);
    } else {
        lua_pushvalue(thread, index);
        lua_rawseti(thread, WAITING_INDEX, ++walk->waiting_count);
    }
    return is_named;
}

/* Explores the value at a positive index, now or later, if it is an object that has not been seen.
 * Gives whether it is a function with one of the names. */
static inline bool reach(Walk *walk, int index) {
    int type = lua_type(walk->thread, index);
    return type >= LUA_TTABLE && type <= LUA_TTHREAD && reach_object(walk, index, type);
}

/* The same for the value on top of the stack, which it pops. */
static bool reach_top(Walk *walk) {
    bool is_named = reach(walk, lua_gettop(walk->thread));
    lua_pop(walk->thread, 1);
    return is_named;
}

/* These two give whether the object refers to a function with one of the names. */
static bool explore_table(Walk *walk, int index) {
    lua_State *thread = walk->thread;
    bool is_holder = false;
    lua_pushnil(thread);
    for (int key = lua_gettop(thread); lua_next(thread, index); lua_settop(thread, key)) {
        is_holder |= reach(walk, key);
        is_holder |= reach(walk, key + 1);
    }
    return is_holder;
}

static bool explore_function(Walk *walk, int index) {
    bool is_holder = false;
    for (int number = 1; lua_getupvalue(walk->thread, index, number); number++) {
        is_holder |= reach_top(walk);
    }
#if !COMPAT_HAS_ENV_VARIABLE
    /* That of a C function counts too: LuaJIT keeps the FFI's callbacks and metatypes in one. */
    lua_getfenv(walk->thread, index);
    reach_top(walk);
#endif
    return is_holder;
}

static void reach_from(Walk *walk, lua_State *coroutine) {
    lua_xmove(coroutine, walk->thread, 1);
    reach_top(walk);
}

static void explore_frame(Walk *walk, lua_State *coroutine, lua_Debug *frame) {
    lua_getinfo(coroutine, "Sf", frame);
    reach_from(walk, coroutine);
    if (compat_is_lost_frame(frame)) {
        return;
    }
    for (int number = 1; compat_get_local(coroutine, frame, number); number++) {
        reach_from(walk, coroutine);
    }
    if (frame->what[0] != 'C' && !compat_varargs_obstacle(coroutine, frame)) {
        for (int number = -1; lua_getlocal(coroutine, frame, number); number--) {
            reach_from(walk, coroutine);
        }
    }
}

static void explore_coroutine(Walk *walk, lua_State *coroutine) {
    if (coroutine == walk->thread || !lua_checkstack(coroutine, 2)) {
        return;
    }
    lua_Debug frame;
    int level = 0;
    for (; compat_next_frame(coroutine, level, &frame); level++) {
        explore_frame(walk, coroutine, &frame);
    }
    /* Without frames, it holds a body that has not started, or what a host has put there. */
    for (int index = level == 0 ? lua_gettop(coroutine) : 0; index > 0; index--) {
        lua_pushvalue(coroutine, index);
        reach_from(walk, coroutine);
    }
}

static void explore(Walk *walk, int index, int type) {
    lua_State *thread = walk->thread;
    if (type == LUA_TTABLE && heap_is_hidden(thread, index)) {
        return;
    }
    bool is_listed = type == walk->type || walk->type == LUA_TNONE;
    walk->depth++;
    if (lua_getmetatable(thread, index)) {
        reach_top(walk);
    }
    if (type == LUA_TTABLE) {
        is_listed |= explore_table(walk, index);
    } else if (type == LUA_TFUNCTION) {
        is_listed |= address_set_has(&walk->named, (uintptr_t)lua_topointer(thread, index));
        is_listed |= explore_function(walk, index);
    } else if (type == LUA_TTHREAD) {
        explore_coroutine(walk, lua_tothread(thread, index));
    }
    for (int number = 1; type == LUA_TUSERDATA && compat_push_user_value(thread, index, number);
         number++) {
        is_listed |= reach_top(walk);
    }
    walk->depth--;
    if (is_listed) {
        lua_pushvalue(thread, index);
        lua_rawseti(thread, FOUND_INDEX, ++walk->found_count);
    }
}

static int walk_protected(lua_State *thread) {
    Walk *walk = lua_touserdata(thread, WALK_INDEX);
    luaL_checkstack(thread, DEPTH_LIMIT * SLOTS_PER_DEPTH + LUA_MINSTACK, NULL);
    lua_newtable(thread);
    lua_newtable(thread);
    reach(walk, ROOT_INDEX);
    lua_pushvalue(thread, LUA_REGISTRYINDEX);
    reach_top(walk);
    compat_push_globals(thread);
    reach_top(walk);
    while (walk->waiting_count > 0) {
        lua_rawgeti(thread, WAITING_INDEX, walk->waiting_count--);
        explore(walk, FOUND_INDEX + 1, lua_type(thread, -1));
        lua_pop(thread, 1);
    }
    return 1;
}

/* `names` is a positive index, or 0. */
static void replace_root_with_list(lua_State *thread, int type, int names) {
    Walk walk = {.thread = thread, .type = type, .has_names = names != 0};
    lua_pushcfunction(thread, walk_protected);
    lua_pushlightuserdata(thread, &walk);
    lua_pushvalue(thread, -3);
    if (names) {
        lua_pushvalue(thread, names);
    } else {
        lua_pushnil(thread);
    }
    int status = lua_pcall(thread, 3, 1, 0);
    lua_remove(thread, -2);
    address_set_free(&walk.seen);
    address_set_free(&walk.named);
    if (status != LUA_OK) {
        lua_error(thread);
    }
}

void heap_push_all(lua_State *thread, int type) {
    lua_pushnil(thread);
    replace_root_with_list(thread, type, 0);
}

void heap_push_all_with_root(lua_State *thread) {
    replace_root_with_list(thread, LUA_TNONE, 0);
}

void heap_push_holders(lua_State *thread, int names) {
    replace_root_with_list(thread, LUA_TTHREAD, compat_absolute_index(thread, names));
}

#include "engine/heap.h"

#include "engine/compat/frames.h"
#include "engine/word_map.h"

/* Objects wait in a table, so that no depth of nesting can overflow a stack. */
typedef struct Walk {
    lua_State *thread;
    int type;
    WordMap seen;
    int waiting_count;
    int found_count;
} Walk;

/* The walk's own stack. */
enum {
    WALK_INDEX = 1,
    ROOT_INDEX,
    WAITING_INDEX,
    FOUND_INDEX,
};

static const char hidden_key;

void heap_hide(lua_State *thread) {
    lua_pushboolean(thread, true);
    compat_raw_set_pointer(thread, -2, &hidden_key);
}

static bool is_hidden(lua_State *thread, int index) {
    bool has_mark = compat_raw_get_pointer(thread, index, &hidden_key) != LUA_TNIL;
    lua_pop(thread, 1);
    return has_mark;
}

/* Pops a value, to be explored later if it is an object that has not been seen. */
static void reach(Walk *walk) {
    lua_State *thread = walk->thread;
    int type = lua_type(thread, -1);
    bool is_object = type >= LUA_TTABLE && type <= LUA_TTHREAD;
    uint64_t address = is_object ? (uintptr_t)lua_topointer(thread, -1) : 0;
    if (address == 0 || word_map_get(&walk->seen, address)) {
        lua_pop(thread, 1);
        return;
    }
    if (!word_map_set(&walk->seen, address, walk)) {
        luaL_error(thread, "not enough memory");
    }
    lua_rawseti(thread, WAITING_INDEX, ++walk->waiting_count);
}

static void explore_table(Walk *walk, int index) {
    for (lua_pushnil(walk->thread); lua_next(walk->thread, index);) {
        reach(walk);
        lua_pushvalue(walk->thread, -1);
        reach(walk);
    }
}

static void explore_function(Walk *walk, int index) {
    for (int number = 1; lua_getupvalue(walk->thread, index, number); number++) {
        reach(walk);
    }
    compat_push_default_environment(walk->thread, index);
    reach(walk);
}

static void reach_from(Walk *walk, lua_State *coroutine) {
    lua_xmove(coroutine, walk->thread, 1);
    reach(walk);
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

static void explore(Walk *walk) {
    lua_State *thread = walk->thread;
    int index = lua_gettop(thread);
    int type = lua_type(thread, index);
    if (type == LUA_TTABLE && is_hidden(thread, index)) {
        return;
    }
    if (type == walk->type || walk->type == LUA_TNONE) {
        lua_pushvalue(thread, index);
        lua_rawseti(thread, FOUND_INDEX, ++walk->found_count);
    }
    if (lua_getmetatable(thread, index)) {
        reach(walk);
    }
    if (type == LUA_TTABLE) {
        explore_table(walk, index);
    } else if (type == LUA_TFUNCTION) {
        explore_function(walk, index);
    } else if (type == LUA_TTHREAD) {
        explore_coroutine(walk, lua_tothread(thread, index));
    }
    for (int number = 1; type == LUA_TUSERDATA && compat_push_user_value(thread, index, number);
         number++) {
        reach(walk);
    }
}

static int walk_protected(lua_State *thread) {
    Walk *walk = lua_touserdata(thread, WALK_INDEX);
    lua_newtable(thread);
    lua_newtable(thread);
    lua_pushvalue(thread, ROOT_INDEX);
    reach(walk);
    lua_pushvalue(thread, LUA_REGISTRYINDEX);
    reach(walk);
    compat_push_globals(thread);
    reach(walk);
    while (walk->waiting_count > 0) {
        lua_rawgeti(thread, WAITING_INDEX, walk->waiting_count--);
        explore(walk);
        lua_pop(thread, 1);
    }
    return 1;
}

static void replace_root_with_all(lua_State *thread, int type) {
    Walk walk = {.thread = thread, .type = type};
    lua_pushcfunction(thread, walk_protected);
    lua_pushlightuserdata(thread, &walk);
    lua_pushvalue(thread, -3);
    int status = lua_pcall(thread, 2, 1, 0);
    lua_remove(thread, -2);
    word_map_free(&walk.seen);
    if (status != LUA_OK) {
        lua_error(thread);
    }
}

void heap_push_all(lua_State *thread, int type) {
    lua_pushnil(thread);
    replace_root_with_all(thread, type);
}

void heap_push_all_with_root(lua_State *thread) {
    replace_root_with_all(thread, LUA_TNONE);
}

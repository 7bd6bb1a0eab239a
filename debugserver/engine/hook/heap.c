#include "engine/hook/heap.h"

#include "engine/hook/word_map.h"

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
    WAITING_INDEX,
    FOUND_INDEX,
};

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
    for (int number = 1; lua_getlocal(coroutine, frame, number); number++) {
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
    for (; lua_getstack(coroutine, level, &frame); level++) {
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
    if (type == walk->type) {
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

void heap_push_all(lua_State *thread, int type) {
    Walk walk = {.thread = thread, .type = type};
    lua_pushcfunction(thread, walk_protected);
    lua_pushlightuserdata(thread, &walk);
    int status = lua_pcall(thread, 1, 1, 0);
    word_map_free(&walk.seen);
    if (status != LUA_OK) {
        lua_error(thread);
    }
}

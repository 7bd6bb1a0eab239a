#include "core/state/spread.h"

#include <string.h>

#include "core/reload/rewrite.h"
#include "engine/compat/frames.h"
#include "engine/engine.h"
#include "engine/heap.h"

enum {
    WRAPPERS = 2,
    LOG,
    KEPT, /* From each function that must stay as it is, to its wrapper. */
    HOLDERS,
};

/* Counts the wrapped functions that are keys of the value on top of the stack. */
static int find_wrapped_keys(lua_State *thread, bool keeps_them) {
    int table = lua_gettop(thread);
    int count = 0;
    for (lua_pushnil(thread); lua_istable(thread, table) && lua_next(thread, WRAPPERS);
         lua_settop(thread, table + 1)) {
        lua_pushvalue(thread, table + 1);
        lua_rawget(thread, table);
        count += !lua_isnil(thread, -1);
        if (keeps_them && !lua_isnil(thread, -1)) {
            lua_pushvalue(thread, table + 1);
            lua_pushvalue(thread, table + 2);
            lua_rawset(thread, KEPT);
        }
    }
    lua_settop(thread, table);
    return count;
}

/* A loop that calls `next` itself has a key of the table, on top of the stack, in a later local. */
static bool has_later_key(lua_State *thread, lua_State *coroutine, lua_Debug *frame, int number) {
    bool has_key = false;
    while (!has_key && compat_get_local(coroutine, frame, ++number)) {
        lua_xmove(coroutine, thread, 1);
        lua_rawget(thread, -2);
        has_key = !lua_isnil(thread, -1);
        lua_pop(thread, 1);
    }
    return has_key;
}

static void keep_keys_in_loops(lua_State *thread, lua_State *coroutine, lua_Debug *frame) {
    static const char loop_prefix[] = "(for ";
    const char *name;
    for (int number = 1; (name = compat_get_local(coroutine, frame, number)); number++) {
        lua_xmove(coroutine, thread, 1);
        bool is_loop = strncmp(name, loop_prefix, sizeof loop_prefix - 1) == 0;
        if (find_wrapped_keys(thread, false) > 0 &&
            (is_loop || has_later_key(thread, coroutine, frame, number))) {
            find_wrapped_keys(thread, true);
        }
        /* An iterator may hold the table itself. */
        for (int upvalue = 1;
             is_loop && lua_isfunction(thread, -1) && lua_getupvalue(thread, -1, upvalue);
             upvalue++) {
            find_wrapped_keys(thread, true);
            lua_pop(thread, 1);
        }
        lua_pop(thread, 1);
    }
}

static void find_loops(lua_State *thread) {
    for (int index = (int)compat_raw_length(thread, HOLDERS); index > 0; index--) {
        lua_rawgeti(thread, HOLDERS, index);
        lua_State *coroutine = lua_tothread(thread, -1);
        lua_Debug frame;
        for (int level = 0; coroutine && coroutine != thread && lua_checkstack(coroutine, 2) &&
                            compat_next_frame(coroutine, level, &frame);
             level++) {
            lua_getinfo(coroutine, "S", &frame);
            if (!compat_is_lost_frame(&frame)) {
                keep_keys_in_loops(thread, coroutine, &frame);
            }
        }
        lua_pop(thread, 1);
    }
}

/* The library already has their wrappers, so those are rewritten the other way. */
static bool restore_kept(lua_State *thread) {
    bool has_any = false;
    for (lua_pushnil(thread); lua_next(thread, KEPT);) {
        has_any = true;
        lua_pushvalue(thread, -2);
        lua_rawset(thread, WRAPPERS);
        lua_pushvalue(thread, -1);
        lua_pushnil(thread);
        lua_rawset(thread, WRAPPERS);
    }
    return has_any;
}

static int spread(lua_State *thread) {
    bool *is_complete = lua_touserdata(thread, 1);
    if (!engine_push_wrapped(thread)) {
        return 0;
    }
    lua_newtable(thread);
    lua_newtable(thread);
    lua_pushnil(thread);
    heap_push_holders(thread, WRAPPERS);
    find_loops(thread);
    if (restore_kept(thread)) {
        *is_complete = false;
        lua_pushnil(thread);
        lua_replace(thread, HOLDERS);
        heap_push_holders(thread, WRAPPERS);
    }
    rewrite_add_keys(thread, HOLDERS, WRAPPERS, LOG);
    rewrite_all(thread, HOLDERS, WRAPPERS);
    return 0;
}

bool spread_wrappers(lua_State *spare_thread) {
    bool is_complete = true;
    if (compat_protect(spare_thread, spread, &is_complete) != LUA_OK) {
        lua_pop(spare_thread, 1);
    }
    return is_complete;
}

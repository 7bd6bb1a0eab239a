#include "core/reload/rewrite.h"

#include "core/reload/cell.h"
#include "core/reload/undo.h"
#include "engine/compat/frames.h"

/* Replaces the value on top of the stack with its successor, or pops it if it has none. */
static bool take_successor(lua_State *thread, int successors) {
    if (lua_isfunction(thread, -1)) {
        lua_rawget(thread, successors);
        if (!lua_isnil(thread, -1)) {
            return true;
        }
    }
    lua_pop(thread, 1);
    return false;
}

/* Pushes a list of the keys that have successors, and counts them. */
static int push_old_keys(lua_State *thread, int table, int successors) {
    int count = 0;
    lua_pushnil(thread);
    int list = lua_gettop(thread);
    for (lua_pushnil(thread); lua_next(thread, table); lua_settop(thread, list + 1)) {
        lua_pushvalue(thread, -2);
        if (!take_successor(thread, successors)) {
            continue;
        }
        if (count == 0) {
            lua_newtable(thread);
            lua_replace(thread, list);
        }
        lua_pushvalue(thread, list + 1);
        lua_rawseti(thread, list, ++count);
    }
    return count;
}

static void add_keys(lua_State *thread, int table, int successors, int log) {
    for (int count = push_old_keys(thread, table, successors); count > 0; count--) {
        lua_pushvalue(thread, table);
        lua_rawgeti(thread, table + 1, count);
        lua_rawget(thread, successors);
        lua_rawgeti(thread, table + 1, count);
        lua_rawget(thread, table);
        undo_set_field(thread, log);
    }
}

void rewrite_add_keys(lua_State *thread, int objects, int successors, int log) {
    int top = lua_gettop(thread);
    for (int index = (int)compat_raw_length(thread, objects); index > 0; index--) {
        lua_rawgeti(thread, objects, index);
        if (lua_istable(thread, -1)) {
            add_keys(thread, top + 1, successors, log);
        }
        lua_settop(thread, top);
    }
}

static void rewrite_table(lua_State *thread, int table, int successors) {
    for (lua_pushnil(thread); lua_next(thread, table);) {
        lua_pushvalue(thread, -2);
        if (take_successor(thread, successors)) {
            lua_pop(thread, 2);
            lua_pushnil(thread);
        } else if (!take_successor(thread, successors)) {
            continue;
        }
        lua_pushvalue(thread, -2);
        lua_insert(thread, -2);
        lua_rawset(thread, table);
    }
}

/* `step` is 1 for the locals of a frame, and -1 for its extra arguments. */
static void rewrite_locals(lua_State *thread, lua_State *coroutine, lua_Debug *frame, int step,
                           int successors) {
    for (int number = step; compat_get_local(coroutine, frame, number); number += step) {
        lua_xmove(coroutine, thread, 1);
        if (take_successor(thread, successors)) {
            lua_xmove(thread, coroutine, 1);
            lua_setlocal(coroutine, frame, number);
        }
    }
}

static void rewrite_coroutine(lua_State *thread, lua_State *coroutine, int successors) {
    lua_Debug frame;
    int level = 0;
    for (; compat_next_frame(coroutine, level, &frame); level++) {
        lua_getinfo(coroutine, "S", &frame);
        if (compat_is_lost_frame(&frame)) {
            continue;
        }
        rewrite_locals(thread, coroutine, &frame, 1, successors);
        if (frame.what[0] != 'C' && !compat_varargs_obstacle(coroutine, &frame)) {
            rewrite_locals(thread, coroutine, &frame, -1, successors);
        }
    }
    for (int index = level == 0 ? lua_gettop(coroutine) : 0; index > 0; index--) {
        lua_pushvalue(coroutine, index);
        lua_xmove(coroutine, thread, 1);
        if (take_successor(thread, successors)) {
            lua_xmove(thread, coroutine, 1);
            lua_replace(coroutine, index);
        }
    }
}

/* The coroutine on top of the stack, if it is another and can be read. */
static lua_State *other_coroutine(lua_State *thread) {
    lua_State *coroutine = lua_tothread(thread, -1);
    return coroutine && coroutine != thread && lua_checkstack(coroutine, 2) ? coroutine : NULL;
}

static void rewrite_object(lua_State *thread, int object, int successors) {
    int type = lua_type(thread, object);
    if (type == LUA_TTABLE && !cell_is_at(thread, object)) {
        rewrite_table(thread, object, successors);
    } else if (other_coroutine(thread)) {
        rewrite_coroutine(thread, lua_tothread(thread, object), successors);
    }
    for (int number = 1; type == LUA_TFUNCTION && lua_getupvalue(thread, object, number);
         number++) {
        if (take_successor(thread, successors)) {
            compat_set_upvalue(thread, object, number);
        }
    }
    for (int number = 1; type == LUA_TUSERDATA && compat_push_user_value(thread, object, number);
         number++) {
        if (take_successor(thread, successors)) {
            compat_set_user_value(thread, object, number);
        }
    }
}

void rewrite_all(lua_State *thread, int objects, int successors) {
    int top = lua_gettop(thread);
    for (int index = (int)compat_raw_length(thread, objects); index > 0; index--) {
        lua_rawgeti(thread, objects, index);
        rewrite_object(thread, top + 1, successors);
        lua_settop(thread, top);
    }
}

bool rewrite_disturbs_loop(lua_State *thread, int loops, int successors) {
    int top = lua_gettop(thread);
    bool disturbs = false;
    for (lua_pushnil(thread); !disturbs && lua_next(thread, loops); lua_settop(thread, top + 1)) {
        disturbs = push_old_keys(thread, top + 1, successors) > 0;
    }
    lua_settop(thread, top);
    return disturbs;
}

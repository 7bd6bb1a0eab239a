/* The depth and the resumer of a coroutine, and the list of all, on a stock Lua. */
#include "engine/stock/coroutines.h"

#include "engine/compat/frames.h"
#include "engine/heap.h"
#include "engine/stock/layout/frame_record.h"
#include "engine/stock/layout/objects.h"
#include "engine/stock/luajit_traps.h"

enum {
    /* Lua lets coroutines nest about 200 deep. This only ends a chain that was misread. */
    NESTING_LIMIT = 1000,
};

/* Finding a level takes time in proportion to it, so this searches. */
static int search_depth(lua_State *thread) {
    lua_Debug frame;
    int present = -1;
    int absent = 0;
    while (absent < INT_MAX / 2 && lua_getstack(thread, absent, &frame)) {
        present = absent;
        absent = absent * 2 + 1;
    }
    while (absent - present > 1) {
        int middle = present + (absent - present) / 2;
        *(lua_getstack(thread, middle, &frame) ? &present : &absent) = middle;
    }
    return absent;
}

int engine_depth(lua_State *thread) {
    if (!LAYOUT_HAS_FRAME_RECORDS) {
        return search_depth(thread);
    }
    lua_Debug frame;
    int depth = 0;
    while (compat_next_frame(thread, depth, &frame)) {
        depth++;
    }
    return depth;
}

const void *coroutines_record_at(lua_State *thread, int depth) {
    lua_Debug frame;
    return lua_getstack(thread, engine_depth(thread) - depth, &frame) ? layout_frame_record(&frame)
                                                                      : NULL;
}

bool coroutines_is_within_step(const Engine *engine, int level) {
    lua_Debug frame;
    if (!LAYOUT_HAS_FRAME_RECORDS && engine->followed_record && !engine->luajit &&
        lua_getstack(engine->followed, level, &frame) &&
        (uintptr_t)layout_frame_record(&frame) > (uintptr_t)engine->followed_record) {
        return false;
    }
    if (!LAYOUT_HAS_FRAME_RECORDS || !engine->followed_record) {
        return !lua_getstack(engine->followed, engine->followed_depth + level, &frame);
    }
    for (int above = 0; compat_next_frame(engine->followed, above, &frame); above++) {
        if (layout_frame_record(&frame) == engine->followed_record) {
            return above <= level;
        }
        if (above >= engine->followed_depth + level) {
            return false;
        }
    }
    return true;
}

/* A coroutine for whose stack there was no memory seems to have a frame, but has no record. */
static bool is_active(lua_State *thread) {
    lua_Debug frame;
    return thread && lua_status(thread) == LUA_OK && lua_getstack(thread, 0, &frame) &&
           (!LAYOUT_HAS_FRAME_RECORDS || layout_frame_record(&frame));
}

/* The coroutine that this one waits for: the upvalue of a function made by coroutine.wrap, or the
 * argument of coroutine.resume. NULL where a host has resumed it in some other way. */
static lua_State *find_resumed(lua_State *thread) {
    lua_Debug frame;
    if (!is_active(thread) || !lua_checkstack(thread, 3)) {
        return NULL;
    }
    int top = lua_gettop(thread);
    lua_getstack(thread, 0, &frame);
    lua_getinfo(thread, "f", &frame);
    lua_State *resumed = NULL;
    if (lua_iscfunction(thread, -1) &&
        (lua_getupvalue(thread, -1, 1) || lua_getlocal(thread, &frame, 1))) {
        resumed = lua_tothread(thread, -1);
    }
    lua_settop(thread, top);
    return resumed != thread && is_active(resumed) ? resumed : NULL;
}

/* Follows the resumptions from `waiting`. Gives the resumer of `thread`, or else the last one. */
static lua_State *follow_chain(lua_State *waiting, const lua_State *thread) {
    for (int nesting = 0; nesting < NESTING_LIMIT; nesting++) {
        lua_State *resumed = find_resumed(waiting);
        if (!resumed || resumed == thread) {
            return waiting;
        }
        waiting = resumed;
    }
    return NULL;
}

static bool is_resumed_by_lua(const Engine *engine, const lua_State *thread) {
    for (const Coroutine *other = engine->coroutines; other; other = other->next) {
        if (find_resumed(other->thread) == thread) {
            return true;
        }
    }
    return false;
}

/* Each coroutine that a host has resumed from C, as HAProxy does, starts a chain of its own. */
static lua_State *find_resumer_under_host(const Engine *engine, const lua_State *thread) {
    for (const Coroutine *first = engine->coroutines; first; first = first->next) {
        if (first->thread != engine->base.spare_thread && find_resumed(first->thread) &&
            !is_resumed_by_lua(engine, first->thread) && first->thread != thread) {
            lua_State *last = follow_chain(first->thread, thread);
            if (find_resumed(last) == thread) {
                return last;
            }
        }
    }
    return NULL;
}

lua_State *engine_resumer(Engine *engine, lua_State *thread) {
    lua_State *main_thread = engine->base.main_thread;
    if (thread == main_thread || !is_active(thread)) {
        return NULL;
    }
    lua_State *last = is_active(main_thread) ? follow_chain(main_thread, thread) : NULL;
    lua_State *resumer =
        find_resumed(last) == thread ? last : find_resumer_under_host(engine, thread);
    return resumer ? resumer : last;
}

/* The table has room for all, so that the collector cannot change the tracker's list meanwhile. */
static void push_tracked(const Engine *engine, lua_State *thread) {
    int count = 0;
    for (const Coroutine *coroutine = engine->coroutines; coroutine; coroutine = coroutine->next) {
        count++;
    }
    lua_createtable(thread, count, 0);
    int pushed = 0;
    for (const Coroutine *coroutine = engine->coroutines; coroutine && pushed < count;
         coroutine = coroutine->next) {
        if (objects_push_coroutine(engine->base.main_thread, thread, coroutine->thread)) {
            lua_rawseti(thread, -2, ++pushed);
        }
    }
}

void engine_push_coroutines(Engine *engine, lua_State *thread) {
    if (engine->puc) {
        push_tracked(engine, thread);
    } else if (!engine->luajit_traps || !luajit_traps_push_coroutines(engine, thread)) {
        heap_push_all(thread, LUA_TTHREAD);
    }
    lua_newtable(thread);
    int count = 0;
    int found = (int)compat_raw_length(thread, -2);
    for (int index = 1; index <= found; index++) {
        lua_rawgeti(thread, -2, index);
        lua_State *coroutine = lua_tothread(thread, -1);
        if (coroutine == thread || coroutine == engine->base.main_thread ||
            coroutine == engine->base.spare_thread) {
            lua_pop(thread, 1);
        } else {
            lua_rawseti(thread, -2, ++count);
        }
    }
    lua_replace(thread, -2);
}

/* Who waits for a coroutine in nginx, which keeps that link in its own memory.
 *
 * A table in the registry holds the coroutines that nginx has started: those of handlers, timers
 * and light threads. Any other was resumed by one of the same request, perhaps through more.
 */
#include "engine/compat/compat.h"
#include "engine/engine.h"
#include "platform/host.h"

#if LUA_VERSION_NUM == 501

/* In OpenResty's LuaJIT, it gives the request of a coroutine. */
extern void *lua_getexdata(lua_State *thread) HOST_OPTIONAL;

typedef struct WaiterSearch {
    lua_State *thread;
    lua_CFunction resume;
    lua_State *resumer;
    bool is_unsure;
} WaiterSearch;

static lua_CFunction find_resume(lua_State *thread) {
    int top = lua_gettop(thread);
    bool is_found = compat_raw_get_field(thread, LUA_REGISTRYINDEX, "_LOADED") == LUA_TTABLE &&
                    compat_raw_get_field(thread, -1, "coroutine") == LUA_TTABLE &&
                    compat_raw_get_field(thread, -1, "__resume") == LUA_TFUNCTION;
    lua_CFunction resume = is_found ? lua_tocfunction(thread, -1) : NULL;
    lua_settop(thread, top);
    return resume;
}

/* A function of coroutine.wrap has its coroutine as an upvalue, and catches nothing. */
static void consider(WaiterSearch *search, lua_State *started) {
    lua_Debug frame;
    search->is_unsure |= started == search->thread;
    if (lua_status(started) != LUA_YIELD ||
        lua_getexdata(started) != lua_getexdata(search->thread) ||
        !lua_getstack(started, 0, &frame)) {
        return;
    }
    int top = lua_gettop(started);
    lua_getinfo(started, "f", &frame);
    if (lua_tocfunction(started, -1) == search->resume) {
        search->resumer = started;
    } else if (lua_getupvalue(started, -1, 1) && lua_isthread(started, -1)) {
        search->is_unsure = true;
    }
    lua_settop(started, top);
}

/* Its other values are the numbers of luaL_ref. Any other table is left at once. */
static void search_table(WaiterSearch *search) {
    lua_State *thread = search->thread;
    int table = lua_gettop(thread);
    lua_pushnil(thread);
    while (lua_next(thread, table) &&
           (lua_isthread(thread, -1) || lua_type(thread, -1) == LUA_TNUMBER)) {
        if (lua_isthread(thread, -1)) {
            consider(search, lua_tothread(thread, -1));
        }
        lua_pop(thread, 1);
    }
    lua_settop(thread, table);
}

lua_State *engine_suspended_resumer(lua_State *thread) {
    WaiterSearch search = {.thread = thread};
    search.resume = HOST_HAS(lua_getexdata, "lua_getexdata") && lua_getexdata(thread)
                        ? find_resume(thread)
                        : NULL;
    if (!search.resume) {
        return NULL;
    }
    for (lua_pushnil(thread); lua_next(thread, LUA_REGISTRYINDEX); lua_pop(thread, 1)) {
        if (lua_islightuserdata(thread, -2) && lua_istable(thread, -1)) {
            search_table(&search);
        }
    }
    return search.is_unsure ? NULL : search.resumer;
}

#else

lua_State *engine_suspended_resumer(lua_State *thread) {
    (void)thread;
    return NULL;
}

#endif

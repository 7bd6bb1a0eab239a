#include "core/inspect/views.h"

enum {
    /* The user has asked for a view, but editors offer no way to cancel it. */
    VIEW_MILLISECONDS = 3000,
    /* An iterator may never end. */
    PAIRS_LIMIT = 1000,
};

bool views_has_metamethod(lua_State *thread, int index, const char *name) {
    if (!luaL_getmetafield(thread, index, name)) {
        return false;
    }
    bool is_function = lua_isfunction(thread, -1);
    lua_pop(thread, 1);
    return is_function;
}

static int view_presented(lua_State *thread) {
    luaL_callmeta(thread, 1, VIEW_METAFIELD);
    if (lua_gettop(thread) < 2 || !lua_istable(thread, -1)) {
        luaL_error(thread, VIEW_METAFIELD " must return a table");
    }
    return 1;
}

static int view_tostring(lua_State *thread) {
    lua_newtable(thread);
    if (luaL_callmeta(thread, 1, "__tostring")) {
        lua_setfield(thread, -2, "text");
    }
    return 1;
}

static int view_pairs(lua_State *thread) {
    enum {
        OBJECT = 1,
        VIEW,
        ITERATOR,
        SUBJECT,
        KEY
    };
    lua_newtable(thread);
    if (!luaL_getmetafield(thread, OBJECT, "__pairs")) {
        return 1;
    }
    lua_pushvalue(thread, OBJECT);
    lua_call(thread, 1, 3);
    for (int count = 0;; count++) {
        for (int slot = ITERATOR; slot <= KEY; slot++) {
            lua_pushvalue(thread, slot);
        }
        lua_call(thread, 2, 2);
        if (lua_isnil(thread, -2)) {
            break;
        }
        if (count == PAIRS_LIMIT) {
            lua_pushfstring(thread, "only the first %d entries are shown", PAIRS_LIMIT);
            lua_setfield(thread, VIEW, "…");
            break;
        }
        lua_pushvalue(thread, -2);
        lua_replace(thread, KEY);
        lua_rawset(thread, VIEW);
    }
    lua_settop(thread, VIEW);
    return 1;
}

static void push_computed(Inspector *inspector, HandleKind kind, int index) {
    lua_State *thread = inspector->thread;
    lua_pushcfunction(thread, kind == HANDLE_PAIRS      ? view_pairs
                              : kind == HANDLE_TOSTRING ? view_tostring
                                                        : view_presented);
    lua_pushvalue(thread, index);
    if (budget_call(&inspector->evaluator->budget, 1, VIEW_MILLISECONDS) != LUA_OK) {
        lua_newtable(thread);
        lua_insert(thread, -2);
        lua_setfield(thread, -2, "error");
    }
}

/* One that has returned has nothing to show. One that has failed still has its stack. */
static bool has_stack(lua_State *coroutine) {
    lua_Debug record;
    return lua_getstack(coroutine, 0, &record) || lua_gettop(coroutine) > 0;
}

static void push_coroutines(Inspector *inspector) {
    lua_State *thread = inspector->thread;
    lua_newtable(thread);
    engine_push_coroutines(inspector->debuggee->engine, thread);
    int total = (int)compat_raw_length(thread, -1);
    int kept = 0;
    for (int position = 1; position <= total; position++) {
        lua_rawgeti(thread, -1, position);
        lua_State *coroutine = lua_tothread(thread, -1);
        if (has_stack(coroutine) && !compat_is_own_coroutine(thread, coroutine)) {
            lua_rawseti(thread, -3, ++kept);
        } else {
            lua_pop(thread, 1);
        }
    }
    lua_pop(thread, 1);
}

void views_push(Inspector *inspector, const Handle *handle, int index) {
    lua_State *thread = inspector->thread;
    handle_push_cache(inspector);
    lua_rawgeti(thread, -1, -handle->whole);
    if (lua_isnil(thread, -1)) {
        lua_pop(thread, 1);
        if (handle->kind == HANDLE_COROUTINES) {
            push_coroutines(inspector);
        } else {
            push_computed(inspector, handle->kind, index);
        }
        lua_pushvalue(thread, -1);
        lua_rawseti(thread, -3, -handle->whole);
    }
    lua_remove(thread, -2);
}

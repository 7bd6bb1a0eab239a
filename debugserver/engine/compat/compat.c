#include "engine/compat/compat.h"

#include <string.h>

#include "platform/host.h"

void compat_push_thread(lua_State *thread, lua_State *subject) {
    if (!lua_checkstack(subject, 1)) {
        luaL_error(thread, "stack overflow");
    }
    lua_pushthread(subject);
    lua_xmove(subject, thread, 1);
}

int compat_push_module(lua_State *thread, const char *name) {
    int result = lua_gettop(thread) + 1;
    if (compat_raw_get_field(thread, LUA_REGISTRYINDEX, "_LOADED") != LUA_TTABLE ||
        compat_raw_get_field(thread, -1, name) != LUA_TTABLE) {
        compat_push_globals(thread);
        compat_raw_get_field(thread, -1, name);
    }
    lua_replace(thread, result);
    lua_settop(thread, result);
    return lua_type(thread, result);
}

int compat_push_library_field(lua_State *thread, const char *library, const char *name) {
    int result = lua_gettop(thread) + 1;
    if (compat_raw_get_field(thread, LUA_REGISTRYINDEX, "_LOADED") == LUA_TTABLE &&
        compat_raw_get_field(thread, -1, library) == LUA_TTABLE) {
        compat_raw_get_field(thread, -1, name);
    } else {
        lua_pushnil(thread);
    }
    lua_replace(thread, result);
    lua_settop(thread, result);
    return lua_type(thread, result);
}

bool compat_is_luajit(lua_State *thread) {
#if LUA_VERSION_NUM == 501
    return strcmp(lua_typename(thread, COMPAT_TYPE_CDATA), "cdata") == 0;
#else
    (void)thread;
    return false;
#endif
}

int compat_protect(lua_State *thread, lua_CFunction function, void *context) {
#if LUA_VERSION_NUM >= 502
    lua_pushcfunction(thread, function);
    lua_pushlightuserdata(thread, context);
    return lua_pcall(thread, 1, 0, 0);
#else
    return lua_cpcall(thread, function, context);
#endif
}

int compat_load_text(lua_State *thread, const char *text, size_t length, const char *chunk_name) {
    if (length > 0 && text[0] == LUA_SIGNATURE[0]) {
        lua_pushliteral(thread, "attempt to load a binary chunk");
        return LUA_ERRSYNTAX;
    }
    return luaL_loadbuffer(thread, text, length, chunk_name);
}

void compat_set_chunk_environment(lua_State *thread, int index) {
#if COMPAT_HAS_ENV_VARIABLE
    lua_setupvalue(thread, index, 1);
#else
    lua_setfenv(thread, index);
#endif
}

void compat_push_default_environment(lua_State *thread, int index) {
#if COMPAT_HAS_ENV_VARIABLE
    (void)index;
    compat_push_globals(thread);
#else
    if (lua_isfunction(thread, index) && !lua_iscfunction(thread, index)) {
        lua_getfenv(thread, index);
    } else {
        compat_push_globals(thread);
    }
#endif
}

bool compat_push_user_value(lua_State *thread, int index, int number) {
#if LUA_VERSION_NUM >= 504
    if (lua_getiuservalue(thread, index, number) != LUA_TNONE) {
        return true;
    }
    lua_pop(thread, 1);
    return false;
#else
    if (number != 1) {
        return false;
    }
#if LUA_VERSION_NUM >= 502
    lua_getuservalue(thread, index);
#else
    lua_getfenv(thread, index);
#endif
    return true;
#endif
}

void compat_set_user_value(lua_State *thread, int index, int number) {
#if LUA_VERSION_NUM >= 504
    lua_setiuservalue(thread, index, number);
#elif LUA_VERSION_NUM == 503
    (void)number;
    lua_setuservalue(thread, index);
#else
    (void)index;
    (void)number;
    lua_pop(thread, 1);
#endif
}

bool compat_can_join_upvalues(lua_State *thread) {
    return LUA_VERSION_NUM >= 502 || compat_is_luajit(thread);
}

#if LUA_VERSION_NUM == 501
/* LuaJIT's. */
extern void lua_upvaluejoin(lua_State *, int, int, int, int) HOST_OPTIONAL;
extern void *lua_upvalueid(lua_State *, int, int) HOST_OPTIONAL;
/* OpenResty's, where nginx keeps the request that a coroutine serves. */
extern void lua_setexdata(lua_State *, void *) HOST_OPTIONAL;
#endif

const void *compat_upvalue_id(lua_State *thread, int index, int number) {
    return compat_can_join_upvalues(thread) ? lua_upvalueid(thread, index, number) : NULL;
}

/* Later versions copy the main coroutine's extra space, which lasts as long as the state. */
void compat_clear_host_context(lua_State *thread) {
#if LUA_VERSION_NUM == 501
    if (HOST_HAS(lua_setexdata, "lua_setexdata") && compat_is_luajit(thread)) {
        lua_setexdata(thread, NULL);
    }
#else
    (void)thread;
#endif
}

void compat_join_upvalue(lua_State *thread, int index, int number, int source, int source_number) {
    lua_upvaluejoin(thread, index, number, source, source_number);
}

bool compat_is_lost_frame(const lua_Debug *frame) {
    return LUA_VERSION_NUM == 501 && strcmp(frame->what, "tail") == 0;
}

bool compat_is_tail_call(lua_State *thread, lua_Debug *frame) {
#if LUA_VERSION_NUM >= 502
    return lua_getinfo(thread, "t", frame) && frame->istailcall;
#else
    (void)thread;
    (void)frame;
    return false;
#endif
}

size_t compat_source_length(const lua_Debug *frame) {
#if LUA_VERSION_NUM >= 504
    return frame->srclen;
#else
    return strlen(frame->source);
#endif
}

lua_State *compat_main_thread(lua_State *thread) {
#if LUA_VERSION_NUM >= 502
    lua_rawgeti(thread, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
    lua_State *main_thread = lua_tothread(thread, -1);
    lua_pop(thread, 1);
    return main_thread;
#else
    /* It can be recognised only from inside, so it is remembered. */
    static const char main_thread_key;
    if (lua_pushthread(thread)) {
        compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &main_thread_key);
        return thread;
    }
    compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &main_thread_key);
    lua_State *main_thread = lua_tothread(thread, -1);
    lua_pop(thread, 2);
    return main_thread;
#endif
}

const char *compat_varargs_obstacle(lua_State *thread, lua_Debug *frame) {
#if LUA_VERSION_NUM >= 502
    lua_getinfo(thread, "u", frame);
    return frame->isvararg ? NULL : "cannot use '...' outside a vararg function";
#else
    (void)frame;
    return compat_is_luajit(thread) ? NULL : "Lua 5.1 does not show '...' to a debugger";
#endif
}

bool compat_may_be_vararg(lua_State *thread, const lua_Debug *record) {
#if LUA_VERSION_NUM >= 502
    (void)thread;
    return record->isvararg;
#else
    (void)record;
    return compat_is_luajit(thread);
#endif
}

const char *compat_parameter_name(lua_State *thread, int number) {
    if (LUA_VERSION_NUM == 501 && !compat_is_luajit(thread)) {
        return NULL;
    }
    return lua_getlocal(thread, NULL, number);
}

void compat_push_printed(lua_State *thread, int index) {
    index = compat_absolute_index(thread, index);
    int type = lua_type(thread, index);
    if (type == LUA_TSTRING || type == LUA_TNUMBER) {
        lua_pushvalue(thread, index);
    } else if (type == LUA_TBOOLEAN) {
        lua_pushstring(thread, lua_toboolean(thread, index) ? "true" : "false");
    } else if (type == LUA_TNIL) {
        lua_pushliteral(thread, "nil");
    } else {
        if (LUA_VERSION_NUM < 503 || !luaL_getmetafield(thread, index, "__name")) {
            lua_pushnil(thread);
        }
        bool is_named = lua_type(thread, -1) == LUA_TSTRING;
        lua_pushfstring(thread, "%s: %p",
                        is_named ? lua_tostring(thread, -1) : lua_typename(thread, type),
                        lua_topointer(thread, index));
        lua_remove(thread, -2);
    }
}

void compat_push_written(lua_State *thread, int index) {
    bool is_number = lua_type(thread, index) == LUA_TNUMBER;
    size_t length;
    lua_pushvalue(thread, index);
    const char *text = lua_tolstring(thread, -1, &length);

    /* Before 5.5 a whole float is written without the ".0" of tostring. */
    size_t whole = is_number ? strspn(text, "-0123456789") : length;
    if (LUA_VERSION_NUM < 505 && whole + 2 == length && text[length - 1] == '0') {
        lua_pushlstring(thread, text, whole);
        lua_remove(thread, -2);
    }
}

void compat_push_wrapper(lua_State *thread, int index, lua_CFunction function) {
    index = compat_absolute_index(thread, index);
    int count = 0;
    while (lua_checkstack(thread, 2) && lua_getupvalue(thread, index, count + 1)) {
        count++;
    }
    lua_pushcclosure(thread, function, count);
#if !COMPAT_HAS_ENV_VARIABLE
    lua_getfenv(thread, index);
    lua_setfenv(thread, -2);
#endif
}

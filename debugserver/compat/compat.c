#include "compat/compat.h"

#include <string.h>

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
    if (lua_isfunction(thread, index) && !lua_iscfunction(thread, index))
        lua_getfenv(thread, index);
    else
        compat_push_globals(thread);
#endif
}

bool compat_push_user_value(lua_State *thread, int index, int number) {
#if LUA_VERSION_NUM >= 504
    if (lua_getiuservalue(thread, index, number) != LUA_TNONE)
        return true;
    lua_pop(thread, 1);
    return false;
#else
    if (number != 1)
        return false;
#if LUA_VERSION_NUM >= 502
    lua_getuservalue(thread, index);
#else
    lua_getfenv(thread, index);
#endif
    return true;
#endif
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

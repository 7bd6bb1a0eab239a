/* The parts of the debug library that the C API lacks, or spells differently in each version. */
#include "engine/compat/compat.h"

static void add_integer(lua_State *thread, const char *name, lua_Integer value) {
    lua_pushinteger(thread, value);
    lua_setfield(thread, -2, name);
}

static void add_string(lua_State *thread, const char *name, const char *value) {
    lua_pushstring(thread, value);
    lua_setfield(thread, -2, name);
}

static void add_newer_info(lua_State *thread, const lua_Debug *info, char letter) {
#if LUA_VERSION_NUM >= 502
    if (letter == 'u') {
        add_integer(thread, "nparams", info->nparams);
        lua_pushboolean(thread, info->isvararg);
        lua_setfield(thread, -2, "isvararg");
    }
    if (letter == 't') {
        lua_pushboolean(thread, info->istailcall);
        lua_setfield(thread, -2, "istailcall");
    }
#else
    (void)thread;
    (void)info;
    (void)letter;
#endif
#if LUA_VERSION_NUM >= 504
    if (letter == 'r') {
        /* Lua 5.5 keeps those of the latest hook, which may have been an evaluation's. */
        bool is_known = LUA_VERSION_NUM == 504;
        add_integer(thread, "ftransfer", is_known ? info->ftransfer : 0);
        add_integer(thread, "ntransfer", is_known ? info->ntransfer : 0);
    }
#endif
#if LUA_VERSION_NUM >= 505
    if (letter == 't') {
        add_integer(thread, "extraargs", info->extraargs);
    }
#endif
}

void compat_add_info(lua_State *thread, const lua_Debug *info, char letter) {
    if (letter == 'S') {
        lua_pushlstring(thread, info->source, compat_source_length(info));
        lua_setfield(thread, -2, "source");
        add_string(thread, "short_src", info->short_src);
        add_integer(thread, "linedefined", info->linedefined);
        add_integer(thread, "lastlinedefined", info->lastlinedefined);
        add_string(thread, "what", info->what);
    } else if (letter == 'l') {
        add_integer(thread, "currentline", info->currentline);
    } else if (letter == 'n') {
        add_string(thread, "name", info->name);
        add_string(thread, "namewhat", info->namewhat);
    } else if (letter == 'u') {
        add_integer(thread, "nups", info->nups);
    }
    add_newer_info(thread, info, letter);
}

#if LUA_VERSION_NUM >= 502

void compat_prepare(lua_State *thread) {
    (void)thread;
}

const char *compat_set_upvalue(lua_State *thread, int index, int number) {
    return lua_setupvalue(thread, index, number);
}

void compat_push_traceback(lua_State *thread, lua_State *subject, const char *message, int level) {
    luaL_traceback(thread, subject, message, level);
}

void compat_allow_nested_hooks(lua_State *thread) {
    (void)thread;
}

bool compat_is_own_coroutine(lua_State *thread, lua_State *coroutine) {
    (void)thread;
    (void)coroutine;
    return false;
}

#else

static const char traceback_key;
static const char hook_opener_key;
static const char assigned_key;
static const char kept_key;

static int yield(lua_State *thread) {
    return lua_yield(thread, 0);
}

/* LuaJIT has one hook for all coroutines, which must not see this one run. */
static void resume_unhooked(lua_State *coroutine, int argument_count) {
    lua_Hook hook = lua_gethook(coroutine);
    int mask = lua_gethookmask(coroutine);
    int count = lua_gethookcount(coroutine);
    lua_sethook(coroutine, NULL, 0, 0);
    lua_resume(coroutine, argument_count);
    lua_sethook(coroutine, hook, mask, count);
}

static lua_State *find_hook_opener(lua_State *thread) {
    compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &hook_opener_key);
    lua_State *opener = lua_tothread(thread, -1);
    lua_pop(thread, 1);
    return opener;
}

/* LuaJIT takes a hook to have ended when an error reaches a pcall that began outside it. This
 * coroutine waits inside such a pcall, and fails whenever it is resumed. */
static void create_hook_opener(lua_State *thread) {
    static const char code[] = "local pcall, yield = ... "
                               "local function fail() yield() return #nil end "
                               "while true do pcall(fail) end";
    lua_State *opener = lua_newthread(thread);
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &hook_opener_key);
    if (luaL_loadbuffer(thread, code, sizeof code - 1, "=moonstep") != LUA_OK) {
        lua_error(thread);
    }
    compat_raw_get_field(thread, LUA_GLOBALSINDEX, "pcall");
    lua_pushcfunction(thread, yield);
    if (!lua_iscfunction(thread, -2)) {
        return;
    }
    lua_xmove(thread, opener, 3);
    resume_unhooked(opener, 2);
}

/* The strong values of a table with weak keys are marked to the end of the cycle that drops them.
 */
static int keep_assigned_for_cycle(lua_State *thread) {
    if (compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &kept_key) == LUA_TNIL) {
        lua_newtable(thread);
        lua_pushliteral(thread, "k");
        lua_setfield(thread, -2, "__mode");
        lua_pushvalue(thread, -1);
        lua_setmetatable(thread, -2);
        lua_pushvalue(thread, -1);
        compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &kept_key);
    }
    lua_newuserdata(thread, 0);
    compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &assigned_key);
    lua_rawset(thread, -3);
    lua_pushboolean(thread, false);
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &assigned_key);
    return 0;
}

/* PUC Lua 5.1 tells the collector only if it has marked the closure. It may have marked the upvalue
 * through another closure, and would then miss the value in the current cycle. Short of memory, the
 * value just stays in the registry. */
const char *compat_set_upvalue(lua_State *thread, int index, int number) {
    if (!compat_is_luajit(thread) && lua_type(thread, -1) >= LUA_TSTRING) {
        lua_pushvalue(thread, -1);
        compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &assigned_key);
        if (compat_protect(thread, keep_assigned_for_cycle, NULL) != LUA_OK) {
            lua_pop(thread, 1);
        }
    }
    return lua_setupvalue(thread, index, number);
}

void compat_prepare(lua_State *thread) {
    int top = lua_gettop(thread);
    /* The key now exists, so that setting it never allocates. */
    lua_pushboolean(thread, false);
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &assigned_key);
    if (compat_push_library_field(thread, LUA_DBLIBNAME, "traceback") == LUA_TFUNCTION) {
        compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &traceback_key);
    }
    lua_State *opener = find_hook_opener(thread);
    if (compat_is_luajit(thread) && !(opener && lua_status(opener) == LUA_YIELD)) {
        create_hook_opener(thread);
    }
    lua_settop(thread, top);
}

void compat_push_traceback(lua_State *thread, lua_State *subject, const char *message, int level) {
    if (compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &traceback_key) != LUA_TFUNCTION) {
        luaL_error(thread, "a traceback needs the debug library on Lua 5.1");
    }
    compat_push_thread(thread, subject);
    lua_pushstring(thread, message ? message : "");
    lua_pushinteger(thread, level);
    lua_call(thread, 3, 1);
    if (!message && lua_isstring(thread, -1) && lua_tostring(thread, -1)[0] == '\n') {
        lua_pushstring(thread, lua_tostring(thread, -1) + 1);
        lua_remove(thread, -2);
    }
}

void compat_allow_nested_hooks(lua_State *thread) {
    lua_State *opener = find_hook_opener(thread);
    if (opener && lua_status(opener) == LUA_YIELD) {
        resume_unhooked(opener, 0);
    }
}

bool compat_is_own_coroutine(lua_State *thread, lua_State *coroutine) {
    return coroutine == find_hook_opener(thread);
}

#endif

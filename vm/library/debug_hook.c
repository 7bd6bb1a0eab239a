/* Hooks written in Lua. One C hook serves all threads, and finds each one's function in a table. */
#include <string.h>

#include "library/parts.h"
#include "library/support.h"

/* The registry's table from threads to hook functions. Existing tools look for it by this name. */
#define HOOK_TABLE "_HOOKKEY"

static const char *const event_names[] = {
    [LUA_HOOKCALL] = "call",   [LUA_HOOKRET] = "return",         [LUA_HOOKLINE] = "line",
    [LUA_HOOKCOUNT] = "count", [LUA_HOOKTAILCALL] = "tail call",
};

/* The letter for each of the low bits of a hook mask. */
static const char mask_letters[] = {
    [LUA_HOOKCALL] = 'c',
    [LUA_HOOKRET] = 'r',
    [LUA_HOOKLINE] = 'l',
};

static void push_hook_table(lua_State *state) {
    if (lua_getfield(state, LUA_REGISTRYINDEX, HOOK_TABLE) != LUA_TTABLE) {
        push_weak_table(state, "k");
        lua_copy(state, -1, -2);
        lua_setfield(state, LUA_REGISTRYINDEX, HOOK_TABLE);
    }
}

static void call_lua_hook(lua_State *state, lua_Debug *record) {
    push_hook_table(state);
    lua_pushthread(state);
    /* A new coroutine inherits its creator's C hook, but has no function of its own. */
    if (lua_rawget(state, -2) != LUA_TFUNCTION) {
        return;
    }
    lua_pushstring(state, event_names[record->event]);
    if (record->event == LUA_HOOKLINE && record->currentline >= 0) {
        lua_pushinteger(state, record->currentline);
    } else {
        lua_pushnil(state);
    }
    lua_call(state, 2, 0);
}

/* Pushes the hook table and the target thread's key in it. */
static void push_hook_entry(lua_State *state, int skipped) {
    push_hook_table(state);
    if (skipped > 0) {
        lua_pushvalue(state, 1);
    } else {
        lua_pushthread(state);
    }
}

int debug_sethook(lua_State *state) {
    int skipped;
    lua_State *thread = debug_target_thread(state, &skipped);
    bool is_removal = lua_isnoneornil(state, skipped + 1);
    int mask = 0;
    int count = 0;
    if (!is_removal) {
        const char *letters = luaL_checkstring(state, skipped + 2);
        luaL_checktype(state, skipped + 1, LUA_TFUNCTION);
        count = clamp_to_int(luaL_optinteger(state, skipped + 3, 0));
        mask = count > 0 ? LUA_MASKCOUNT : 0;
        for (size_t bit = 0; bit < sizeof mask_letters; bit++) {
            mask |= strchr(letters, mask_letters[bit]) == NULL ? 0 : 1 << bit;
        }
    }
    lua_settop(state, skipped + 1);
    push_hook_entry(state, skipped);
    lua_pushvalue(state, skipped + 1);
    lua_rawset(state, -3);
    lua_sethook(thread, is_removal ? NULL : call_lua_hook, mask, count);
    return 0;
}

int debug_gethook(lua_State *state) {
    int skipped;
    lua_State *thread = debug_target_thread(state, &skipped);
    lua_Hook hook = lua_gethook(thread);
    if (hook == NULL) {
        return return_fail(state);
    }
    if (hook == call_lua_hook) {
        push_hook_entry(state, skipped);
        lua_rawget(state, -2);
    } else {
        lua_pushliteral(state, "external hook");
    }
    char letters[sizeof mask_letters];
    size_t length = 0;
    for (size_t bit = 0; bit < sizeof mask_letters; bit++) {
        if (lua_gethookmask(thread) & 1 << bit) {
            letters[length++] = mask_letters[bit];
        }
    }
    lua_pushlstring(state, letters, length);
    lua_pushinteger(state, lua_gethookcount(thread));
    return 3;
}

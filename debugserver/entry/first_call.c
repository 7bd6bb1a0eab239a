#include "entry/first_call.h"

#include "entry/module.h"
#include "entry/process.h"

/* Its address is the registry's key for the invitation, until the state has joined. */
static const char invitation_key;

static void on_call(lua_State *thread, lua_Debug *frame);

static void remove_hook(lua_State *thread) {
    if (thread && lua_gethook(thread) == on_call) {
        lua_sethook(thread, NULL, 0, 0);
    }
}

static void join(lua_State *thread) {
    remove_hook(thread);
    remove_hook(compat_main_thread(thread));
    compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &invitation_key);
    Invitation invitation;
    invitation_set(&invitation, lua_tostring(thread, -1));
    lua_pop(thread, 1);
    if (!target_of(thread) && module_accept_invitation(thread, &invitation)) {
        module_provide(thread);
    }
}

static void on_call(lua_State *thread, lua_Debug *frame) {
    lua_getinfo(thread, "S", frame);
    if (frame->what[0] != 'C') {
        join(thread);
    }
}

/* Lua 5.1's main coroutine is remembered now, since the first call may come in another. */
static int remember(lua_State *thread) {
    lua_pushstring(thread, lua_touserdata(thread, 1));
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &invitation_key);
    compat_main_thread(thread);
    return 0;
}

void first_call_await(lua_State *thread, const char *invitation) {
    if (process_is_opening_target() || lua_gethook(thread) == on_call || target_of(thread)) {
        return;
    }
    if (compat_protect(thread, remember, (void *)invitation) != LUA_OK) {
        lua_pop(thread, 1);
    } else if (lua_gethook(thread)) {
        join(thread); /* The host's own hook must stay. */
    } else {
        lua_sethook(thread, on_call, LUA_MASKCALL, 0);
    }
}

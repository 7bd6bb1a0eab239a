#include "entry/first_call.h"

#include "entry/module.h"
#include "entry/process.h"
#include "platform/imports.h"
#include "platform/self.h"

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
    if (target_of(thread)) {
        return;
    }
    bool saves_crashes = module_inherit_crash_folder(thread, true);
    if (module_accept_invitation(thread, &invitation) || saves_crashes) {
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

/* ---- In a process that was not started under the debugger ---- */

/* The seed is Lua 5.5's, and the others ignore it. */
static lua_State *(*new_state)(lua_Alloc allocate, void *data, unsigned seed);
static lua_State *(*new_default_state)(void);

static lua_State *await_if_debugged(lua_State *thread) {
    if (thread && process_expects_states()) {
        Invitation invitation = process_invitation();
        first_call_await(thread, invitation.text);
    }
    return thread;
}

static lua_State *wrap_new_state(lua_Alloc allocate, void *data, unsigned seed) {
    return await_if_debugged(new_state(allocate, data, seed));
}

static lua_State *wrap_new_default_state(void) {
    return await_if_debugged(new_default_state());
}

/* The debugger's scratch states must not join, so its own calls stay as they were, and Lua's too.
 */
static void wrap_import(const char *name, AnyFunction original, AnyFunction wrapper) {
    imports_replace(NULL, name, wrapper);
    imports_replace(&invitation_key, name, original);
    imports_replace((const void *)original, name, original);
}

/* An address in the program may be its own jump through the import, which would lead back here. */
static void wrap_imports(void) {
    new_state = (__typeof__(new_state))imports_original("lua_newstate");
    new_default_state = (__typeof__(new_default_state))imports_original("luaL_newstate");
    if (new_state && new_default_state && !self_is_in_program((const void *)new_state) &&
        !self_is_in_program((const void *)new_default_state)) {
        wrap_import("lua_newstate", (AnyFunction)new_state, (AnyFunction)wrap_new_state);
        wrap_import("luaL_newstate", (AnyFunction)new_default_state,
                    (AnyFunction)wrap_new_default_state);
    }
}

void first_call_await_later_states(void) {
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, wrap_imports);
}

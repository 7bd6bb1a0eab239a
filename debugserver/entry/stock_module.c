/* The symbols of the module for a stock Lua.
 *
 * Everywhere else the module's references to Lua are weak, so that it loads into any version and
 * gets as far as saying that it is the wrong one. Those here are strong, and every version has
 * them.
 */
#undef MOONSTEP_WEAK_API

#include "entry/first_call.h"
#include "entry/module.h"
#include "platform/host.h"
#include "platform/preload.h"

/* Functions that only some versions have, declared apart from the headers of any. */
#define MARKER(name) extern void marker_##name(void) __asm__(#name) HOST_OPTIONAL
#define HAS(name) HOST_HAS(marker_##name, #name)
MARKER(lua_setfenv);
MARKER(lua_getctx);
MARKER(lua_newuserdatauv);
MARKER(lua_pushexternalstring);

static int host_minor_version(void) {
    return HAS(lua_setfenv)              ? 1
           : HAS(lua_getctx)             ? 2
           : HAS(lua_pushexternalstring) ? 5
           : HAS(lua_newuserdatauv)      ? 4
                                         : 3;
}

__attribute__((visibility("default"))) int luaopen_moonstep(lua_State *thread);

int luaopen_moonstep(lua_State *thread) {
    if (!host_bind(thread, __builtin_return_address(0))) {
        return 0;
    }
    int built_for = LUA_VERSION_NUM % 100;
    if (host_minor_version() != built_for) {
        lua_pushfstring(thread, "this moonstep module is for Lua 5.%d, but the host is Lua 5.%d",
                        built_for, host_minor_version());
        return lua_error(thread);
    }
    /* Our VM has a server of its own, and this one's engine would misread its states. */
    lua_getfield(thread, LUA_REGISTRYINDEX, MODULE_BUILT_IN_KEY);
    lua_CFunction built_in = lua_tocfunction(thread, -1);
    lua_pop(thread, 1);
    return built_in ? built_in(thread) : module_open(thread);
}

/* The preloaded library has chosen this module by the host's version. */
__attribute__((visibility("default"))) PreloadEntry moonstep_expect_state;

void moonstep_expect_state(void *state, const char *invitation) {
    first_call_await(state, invitation);
}

/* A host that loads no modules, and links the debugger for a stock Lua as a static library. The
 * linker leads the debugger's calls of lua_sethook through here. */
#include <stdlib.h>
#include <unistd.h>

#include <lauxlib.h>
#include <lualib.h>

int luaopen_moonstep(lua_State *state);

typedef __typeof__(lua_sethook) SetHook;
SetHook real_set_hook __asm__("__real_lua_sethook");
SetHook checked_set_hook __asm__("__wrap_lua_sethook");

#if LUA_VERSION_NUM >= 503
void
#else
int
#endif
checked_set_hook(lua_State *state, lua_Hook hook, int mask, int count) {
    if (gettid() != getpid()) {
        abort();
    }
    return real_set_hook(state, hook, mask, count);
}

int main(int argc, char **argv) {
    lua_State *state = luaL_newstate();
    luaL_openlibs(state);
    lua_pushcfunction(state, luaopen_moonstep);
    lua_call(state, 0, 1);
    lua_setglobal(state, "moonstep");
    int failed = argc != 2 || luaL_dofile(state, argv[1]);
    lua_close(state);
    return failed;
}

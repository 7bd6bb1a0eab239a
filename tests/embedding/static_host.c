/* A host that loads no modules, and links the debugger for a stock Lua as a static library. */
#include <lauxlib.h>
#include <lualib.h>

int luaopen_moonstep(lua_State *state);

int main(int argc, char **argv) {
    lua_State *state = luaL_newstate();
    luaL_openlibs(state);
    luaL_requiref(state, "moonstep", luaopen_moonstep, 1);
    int failed = argc != 2 || luaL_dofile(state, argv[1]);
    lua_close(state);
    return failed;
}

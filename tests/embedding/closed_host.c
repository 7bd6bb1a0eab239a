/* Runs a script on a Lua that is linked in, and of which it exports nothing. */
#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>

int main(int count, char **words) {
    lua_State *state = luaL_newstate();
    luaL_openlibs(state);
    int status = count != 2 || luaL_dofile(state, words[1]);
    lua_close(state);
    return status;
}

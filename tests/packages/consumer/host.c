/* A user's program that runs one script. MOONSTEP_LISTEN turns its debugger on. */
#include <lauxlib.h>
#include <lualib.h>
#include <moonstep.h>

int main(int count, char **arguments) {
    lua_State *state = luaL_newstate();
    luaL_openlibs(state);
    int failed = count != 2 || luaL_dofile(state, arguments[1]);
    lua_close(state);
    return failed;
}

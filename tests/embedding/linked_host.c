/* A host with Lua linked in, which opens one library by hand. It runs a file in two states, one
 * after the other, and each time first in a coroutine. */
#include <lauxlib.h>
#include <lualib.h>

static int run(const char *path) {
    lua_State *state = luaL_newstate();
    lua_pushcfunction(state, luaopen_base);
    lua_call(state, 0, 0);
    lua_State *coroutine = lua_newthread(state);
    int status = luaL_loadfile(coroutine, path) || lua_resume(coroutine, 0);
    lua_close(state);
    return status;
}

int main(int count, char **words) {
    return count != 2 || run(words[1]) || run(words[1]);
}

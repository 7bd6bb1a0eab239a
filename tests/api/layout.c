/* The constants and layouts that compiled modules rely on, on 64-bit Linux. They are checked by
 * compiling this file against both sets of headers. */
#include <assert.h>
#include <stddef.h>

#include "lauxlib.h"
#include "lua.h"

#define FIXED(expression, value) static_assert((expression) == (value), #expression)

FIXED(LUA_REGISTRYINDEX, -1001000);
FIXED(lua_upvalueindex(1), -1001001);
FIXED(LUA_MINSTACK, 20);
FIXED(LUA_MULTRET, -1);
FIXED(LUA_NOREF, -2);
FIXED(LUA_REFNIL, -1);
FIXED(LUA_IDSIZE, 60);

FIXED(LUA_OK, 0);
FIXED(LUA_YIELD, 1);
FIXED(LUA_ERRRUN, 2);
FIXED(LUA_ERRSYNTAX, 3);
FIXED(LUA_ERRMEM, 4);
FIXED(LUA_ERRERR, 5);
FIXED(LUA_ERRFILE, 6);

FIXED(LUA_TNONE, -1);
FIXED(LUA_TNIL, 0);
FIXED(LUA_TBOOLEAN, 1);
FIXED(LUA_TLIGHTUSERDATA, 2);
FIXED(LUA_TNUMBER, 3);
FIXED(LUA_TSTRING, 4);
FIXED(LUA_TTABLE, 5);
FIXED(LUA_TFUNCTION, 6);
FIXED(LUA_TUSERDATA, 7);
FIXED(LUA_TTHREAD, 8);

FIXED(LUA_HOOKCALL, 0);
FIXED(LUA_HOOKRET, 1);
FIXED(LUA_HOOKLINE, 2);
FIXED(LUA_HOOKCOUNT, 3);
FIXED(LUA_HOOKTAILCALL, 4);

#if defined(__x86_64__) || defined(__aarch64__)
FIXED(LUA_EXTRASPACE, 8);
FIXED(LUAL_NUMSIZES, 136);
FIXED(sizeof(lua_KContext), 8);

FIXED(sizeof(lua_Debug), 136);
FIXED(offsetof(lua_Debug, name), 8);
FIXED(offsetof(lua_Debug, namewhat), 16);
FIXED(offsetof(lua_Debug, what), 24);
FIXED(offsetof(lua_Debug, source), 32);
FIXED(offsetof(lua_Debug, srclen), 40);
FIXED(offsetof(lua_Debug, currentline), 48);
FIXED(offsetof(lua_Debug, linedefined), 52);
FIXED(offsetof(lua_Debug, lastlinedefined), 56);
FIXED(offsetof(lua_Debug, nups), 60);
FIXED(offsetof(lua_Debug, nparams), 61);
FIXED(offsetof(lua_Debug, isvararg), 62);
FIXED(offsetof(lua_Debug, istailcall), 63);
FIXED(offsetof(lua_Debug, ftransfer), 64);
FIXED(offsetof(lua_Debug, ntransfer), 66);
FIXED(offsetof(lua_Debug, short_src), 68);

FIXED(sizeof(luaL_Buffer), 1056);
FIXED(offsetof(luaL_Buffer, size), 8);
FIXED(offsetof(luaL_Buffer, n), 16);
FIXED(offsetof(luaL_Buffer, L), 24);
FIXED(offsetof(luaL_Buffer, init), 32);

FIXED(sizeof(luaL_Stream), 16);
FIXED(offsetof(luaL_Stream, closef), 8);
FIXED(sizeof(luaL_Reg), 16);
FIXED(offsetof(luaL_Reg, func), 8);
#endif

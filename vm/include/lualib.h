/* The standard libraries of section 6 of the Lua 5.4 reference manual. */
#ifndef lualib_h
#define lualib_h

#include "lua.h"

/* Ends the names of environment variables that are meant for this version only. */
#define LUA_VERSUFFIX "_5_4"

#define LUA_COLIBNAME "coroutine"
#define LUA_DBLIBNAME "debug"
#define LUA_IOLIBNAME "io"
#define LUA_LOADLIBNAME "package"
#define LUA_MATHLIBNAME "math"
#define LUA_OSLIBNAME "os"
#define LUA_STRLIBNAME "string"
#define LUA_TABLIBNAME "table"
#define LUA_UTF8LIBNAME "utf8"

LUAMOD_API int luaopen_base(lua_State *state);
LUAMOD_API int luaopen_coroutine(lua_State *state);
LUAMOD_API int luaopen_debug(lua_State *state);
LUAMOD_API int luaopen_io(lua_State *state);
LUAMOD_API int luaopen_math(lua_State *state);
LUAMOD_API int luaopen_os(lua_State *state);
LUAMOD_API int luaopen_package(lua_State *state);
LUAMOD_API int luaopen_string(lua_State *state);
LUAMOD_API int luaopen_table(lua_State *state);
LUAMOD_API int luaopen_utf8(lua_State *state);

LUALIB_API void luaL_openlibs(lua_State *state);

#endif

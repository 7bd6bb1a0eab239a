/* The Lua 5.4 C API, as section 4 of the reference manual describes it.
 *
 * Names, constants and layouts are those of Lua 5.4.8. One OS thread at a time may use a state and
 * its coroutines; only lua_sethook may be called from a signal handler.
 */
#ifndef lua_h
#define lua_h

#include <stdarg.h>
#include <stddef.h>

#include "luaconf.h"

#define LUA_VERSION_MAJOR "5"
#define LUA_VERSION_MINOR "4"
#define LUA_VERSION_RELEASE "8"
#define LUA_VERSION_NUM 504
#define LUA_VERSION_RELEASE_NUM 50408
#define LUA_VERSION "Lua 5.4"
#define LUA_RELEASE "Lua 5.4.8"
#define LUA_COPYRIGHT LUA_RELEASE "  Moonstep, Copyright (C) the Moonstep contributors"
#define LUA_AUTHORS "The Moonstep contributors"

/* The first bytes of a binary chunk. */
#define LUA_SIGNATURE "\x1bLua"

/* Constants are macros because modules test for them with #ifdef. */

#define LUA_MULTRET (-1)
#define LUA_MINSTACK 20

#define LUA_REGISTRYINDEX (-LUAI_MAXSTACK - 1000)
#define lua_upvalueindex(number) (LUA_REGISTRYINDEX - (number))

#define LUA_RIDX_MAINTHREAD 1
#define LUA_RIDX_GLOBALS 2
#define LUA_RIDX_LAST LUA_RIDX_GLOBALS

#define LUA_OK 0
#define LUA_YIELD 1
#define LUA_ERRRUN 2
#define LUA_ERRSYNTAX 3
#define LUA_ERRMEM 4
#define LUA_ERRERR 5

#define LUA_TNONE (-1)
#define LUA_TNIL 0
#define LUA_TBOOLEAN 1
#define LUA_TLIGHTUSERDATA 2
#define LUA_TNUMBER 3
#define LUA_TSTRING 4
#define LUA_TTABLE 5
#define LUA_TFUNCTION 6
#define LUA_TUSERDATA 7
#define LUA_TTHREAD 8
#define LUA_NUMTYPES 9
#define LUA_NUMTAGS LUA_NUMTYPES

typedef struct lua_State lua_State;
typedef struct lua_Debug lua_Debug;

typedef LUA_NUMBER lua_Number;
typedef LUA_INTEGER lua_Integer;
typedef LUA_UNSIGNED lua_Unsigned;
typedef LUA_KCONTEXT lua_KContext;

typedef int (*lua_CFunction)(lua_State *state);
typedef int (*lua_KFunction)(lua_State *state, int status, lua_KContext context);
typedef const char *(*lua_Reader)(lua_State *state, void *context, size_t *size);
typedef int (*lua_Writer)(lua_State *state, const void *bytes, size_t size, void *context);
typedef void *(*lua_Alloc)(void *context, void *block, size_t old_size, size_t new_size);
typedef void (*lua_WarnFunction)(void *context, const char *piece, int continues);
typedef void (*lua_Hook)(lua_State *state, lua_Debug *record);

LUA_API const char lua_ident[];

/* States and threads. */

LUA_API lua_State *lua_newstate(lua_Alloc allocate, void *context);
LUA_API void lua_close(lua_State *state);
LUA_API lua_State *lua_newthread(lua_State *state);
LUA_API int lua_closethread(lua_State *thread, lua_State *from);
LUA_API int lua_resetthread(lua_State *thread);
LUA_API lua_CFunction lua_atpanic(lua_State *state, lua_CFunction panic);
LUA_API lua_Number lua_version(lua_State *state);
LUA_API lua_Alloc lua_getallocf(lua_State *state, void **context);
LUA_API void lua_setallocf(lua_State *state, lua_Alloc allocate, void *context);
LUA_API int lua_setcstacklimit(lua_State *state, unsigned int limit);

#define lua_getextraspace(state) ((void *)((char *)(state)-LUA_EXTRASPACE))

/* The stack. */

LUA_API int lua_absindex(lua_State *state, int index);
LUA_API int lua_gettop(lua_State *state);
LUA_API void lua_settop(lua_State *state, int index);
LUA_API void lua_pushvalue(lua_State *state, int index);
LUA_API void lua_rotate(lua_State *state, int index, int count);
LUA_API void lua_copy(lua_State *state, int from, int to);
LUA_API int lua_checkstack(lua_State *state, int count);
LUA_API void lua_xmove(lua_State *from, lua_State *to, int count);
LUA_API void lua_toclose(lua_State *state, int index);
LUA_API void lua_closeslot(lua_State *state, int index);

#define lua_pop(state, count) lua_settop(state, -(count)-1)
#define lua_insert(state, index) lua_rotate(state, index, 1)
#define lua_remove(state, index) (lua_rotate(state, index, -1), lua_pop(state, 1))
#define lua_replace(state, index) (lua_copy(state, -1, index), lua_pop(state, 1))

/* Reading values. */

LUA_API int lua_type(lua_State *state, int index);
LUA_API const char *lua_typename(lua_State *state, int type);
LUA_API int lua_isnumber(lua_State *state, int index);
LUA_API int lua_isinteger(lua_State *state, int index);
LUA_API int lua_isstring(lua_State *state, int index);
LUA_API int lua_iscfunction(lua_State *state, int index);
LUA_API int lua_isuserdata(lua_State *state, int index);

#define lua_isnone(state, index) (lua_type(state, index) == LUA_TNONE)
#define lua_isnil(state, index) (lua_type(state, index) == LUA_TNIL)
#define lua_isnoneornil(state, index) (lua_type(state, index) <= LUA_TNIL)
#define lua_isboolean(state, index) (lua_type(state, index) == LUA_TBOOLEAN)
#define lua_islightuserdata(state, index) (lua_type(state, index) == LUA_TLIGHTUSERDATA)
#define lua_istable(state, index) (lua_type(state, index) == LUA_TTABLE)
#define lua_isfunction(state, index) (lua_type(state, index) == LUA_TFUNCTION)
#define lua_isthread(state, index) (lua_type(state, index) == LUA_TTHREAD)

LUA_API int lua_toboolean(lua_State *state, int index);
LUA_API lua_Number lua_tonumberx(lua_State *state, int index, int *converted);
LUA_API lua_Integer lua_tointegerx(lua_State *state, int index, int *converted);
LUA_API const char *lua_tolstring(lua_State *state, int index, size_t *length);
LUA_API lua_CFunction lua_tocfunction(lua_State *state, int index);
LUA_API void *lua_touserdata(lua_State *state, int index);
LUA_API lua_State *lua_tothread(lua_State *state, int index);
LUA_API const void *lua_topointer(lua_State *state, int index);
LUA_API lua_Unsigned lua_rawlen(lua_State *state, int index);

#define lua_tonumber(state, index) lua_tonumberx(state, index, NULL)
#define lua_tointeger(state, index) lua_tointegerx(state, index, NULL)
#define lua_tostring(state, index) lua_tolstring(state, index, NULL)

/* Pushing values. */

LUA_API void lua_pushnil(lua_State *state);
LUA_API void lua_pushboolean(lua_State *state, int boolean);
LUA_API void lua_pushnumber(lua_State *state, lua_Number number);
LUA_API void lua_pushinteger(lua_State *state, lua_Integer integer);
LUA_API const char *lua_pushlstring(lua_State *state, const char *bytes, size_t length);
LUA_API const char *lua_pushstring(lua_State *state, const char *text);
LUA_API const char *lua_pushvfstring(lua_State *state, const char *format, va_list arguments);
LUA_API const char *lua_pushfstring(lua_State *state, const char *format, ...);
LUA_API void lua_pushcclosure(lua_State *state, lua_CFunction function, int upvalue_count);
LUA_API void lua_pushlightuserdata(lua_State *state, void *pointer);
LUA_API int lua_pushthread(lua_State *state);
LUA_API void lua_createtable(lua_State *state, int array_size, int record_size);
LUA_API void *lua_newuserdatauv(lua_State *state, size_t size, int user_value_count);
LUA_API size_t lua_stringtonumber(lua_State *state, const char *text);

#define lua_pushliteral(state, text) lua_pushstring(state, "" text)
#define lua_pushcfunction(state, function) lua_pushcclosure(state, function, 0)
#define lua_pushglobaltable(state) ((void)lua_rawgeti(state, LUA_REGISTRYINDEX, LUA_RIDX_GLOBALS))
#define lua_newtable(state) lua_createtable(state, 0, 0)
#define lua_newuserdata(state, size) lua_newuserdatauv(state, size, 1)

/* Operators. */

#define LUA_OPADD 0
#define LUA_OPSUB 1
#define LUA_OPMUL 2
#define LUA_OPMOD 3
#define LUA_OPPOW 4
#define LUA_OPDIV 5
#define LUA_OPIDIV 6
#define LUA_OPBAND 7
#define LUA_OPBOR 8
#define LUA_OPBXOR 9
#define LUA_OPSHL 10
#define LUA_OPSHR 11
#define LUA_OPUNM 12
#define LUA_OPBNOT 13

#define LUA_OPEQ 0
#define LUA_OPLT 1
#define LUA_OPLE 2

LUA_API void lua_arith(lua_State *state, int operation);
LUA_API int lua_compare(lua_State *state, int left, int right, int operation);
LUA_API int lua_rawequal(lua_State *state, int left, int right);
LUA_API void lua_concat(lua_State *state, int count);
LUA_API void lua_len(lua_State *state, int index);

/* Tables, metatables and user values. */

LUA_API int lua_getglobal(lua_State *state, const char *name);
LUA_API int lua_gettable(lua_State *state, int index);
LUA_API int lua_getfield(lua_State *state, int index, const char *key);
LUA_API int lua_geti(lua_State *state, int index, lua_Integer key);
LUA_API int lua_rawget(lua_State *state, int index);
LUA_API int lua_rawgeti(lua_State *state, int index, lua_Integer key);
LUA_API int lua_rawgetp(lua_State *state, int index, const void *key);
LUA_API int lua_getmetatable(lua_State *state, int index);
LUA_API int lua_getiuservalue(lua_State *state, int index, int number);
LUA_API int lua_next(lua_State *state, int index);

LUA_API void lua_setglobal(lua_State *state, const char *name);
LUA_API void lua_settable(lua_State *state, int index);
LUA_API void lua_setfield(lua_State *state, int index, const char *key);
LUA_API void lua_seti(lua_State *state, int index, lua_Integer key);
LUA_API void lua_rawset(lua_State *state, int index);
LUA_API void lua_rawseti(lua_State *state, int index, lua_Integer key);
LUA_API void lua_rawsetp(lua_State *state, int index, const void *key);
LUA_API int lua_setmetatable(lua_State *state, int index);
LUA_API int lua_setiuservalue(lua_State *state, int index, int number);

#define lua_getuservalue(state, index) lua_getiuservalue(state, index, 1)
#define lua_setuservalue(state, index) lua_setiuservalue(state, index, 1)
#define lua_register(state, name, function) \
    (lua_pushcfunction(state, function), lua_setglobal(state, name))

/* Loading, calling and coroutines. */

LUA_API int lua_load(lua_State *state, lua_Reader reader, void *context, const char *chunk_name,
                     const char *mode);
LUA_API int lua_dump(lua_State *state, lua_Writer writer, void *context, int strip);
LUA_API void lua_callk(lua_State *state, int argument_count, int result_count, lua_KContext context,
                       lua_KFunction continuation);
LUA_API int lua_pcallk(lua_State *state, int argument_count, int result_count, int handler,
                       lua_KContext context, lua_KFunction continuation);
LUA_API int lua_yieldk(lua_State *state, int result_count, lua_KContext context,
                       lua_KFunction continuation);
LUA_API int lua_resume(lua_State *thread, lua_State *from, int argument_count, int *result_count);
LUA_API int lua_status(lua_State *thread);
LUA_API int lua_isyieldable(lua_State *thread);
LUA_API int lua_error(lua_State *state);

#define lua_call(state, arguments, results) lua_callk(state, arguments, results, 0, NULL)
#define lua_pcall(state, arguments, results, handler) \
    lua_pcallk(state, arguments, results, handler, 0, NULL)
#define lua_yield(state, results) lua_yieldk(state, results, 0, NULL)

/* Warnings and the collector. */

LUA_API void lua_setwarnf(lua_State *state, lua_WarnFunction warn, void *context);
LUA_API void lua_warning(lua_State *state, const char *piece, int continues);

#define LUA_GCSTOP 0
#define LUA_GCRESTART 1
#define LUA_GCCOLLECT 2
#define LUA_GCCOUNT 3
#define LUA_GCCOUNTB 4
#define LUA_GCSTEP 5
#define LUA_GCSETPAUSE 6
#define LUA_GCSETSTEPMUL 7
#define LUA_GCISRUNNING 9
#define LUA_GCGEN 10
#define LUA_GCINC 11

LUA_API int lua_gc(lua_State *state, int request, ...);

/* The debug interface. */

#define LUA_HOOKCALL 0
#define LUA_HOOKRET 1
#define LUA_HOOKLINE 2
#define LUA_HOOKCOUNT 3
#define LUA_HOOKTAILCALL 4

#define LUA_MASKCALL (1 << LUA_HOOKCALL)
#define LUA_MASKRET (1 << LUA_HOOKRET)
#define LUA_MASKLINE (1 << LUA_HOOKLINE)
#define LUA_MASKCOUNT (1 << LUA_HOOKCOUNT)

/* Each comment names the lua_getinfo option that fills the member. */
struct lua_Debug {
    int event;
    const char *name;           /* n */
    const char *namewhat;       /* n */
    const char *what;           /* S */
    const char *source;         /* S */
    size_t srclen;              /* S */
    int currentline;            /* l */
    int linedefined;            /* S */
    int lastlinedefined;        /* S */
    unsigned char nups;         /* u */
    unsigned char nparams;      /* u */
    char isvararg;              /* u */
    char istailcall;            /* t */
    unsigned short ftransfer;   /* r */
    unsigned short ntransfer;   /* r */
    char short_src[LUA_IDSIZE]; /* S */
    size_t private_frame;
};

LUA_API int lua_getstack(lua_State *thread, int level, lua_Debug *record);
LUA_API int lua_getinfo(lua_State *thread, const char *options, lua_Debug *record);
LUA_API const char *lua_getlocal(lua_State *thread, const lua_Debug *record, int number);
LUA_API const char *lua_setlocal(lua_State *thread, const lua_Debug *record, int number);
LUA_API const char *lua_getupvalue(lua_State *state, int index, int number);
LUA_API const char *lua_setupvalue(lua_State *state, int index, int number);
LUA_API void *lua_upvalueid(lua_State *state, int index, int number);
LUA_API void lua_upvaluejoin(lua_State *state, int index, int number, int source_index,
                             int source_number);
LUA_API void lua_sethook(lua_State *thread, lua_Hook hook, int mask, int count);
LUA_API lua_Hook lua_gethook(lua_State *thread);
LUA_API int lua_gethookmask(lua_State *thread);
LUA_API int lua_gethookcount(lua_State *thread);

#ifdef LUA_COMPAT_APIINTCASTS
#define lua_pushunsigned(state, number) lua_pushinteger(state, (lua_Integer)(number))
#define lua_tounsignedx(state, index, converted) \
    ((lua_Unsigned)lua_tointegerx(state, index, converted))
#define lua_tounsigned(state, index) lua_tounsignedx(state, index, NULL)
#endif

#endif

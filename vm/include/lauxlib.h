/* The auxiliary library, as section 5 of the Lua 5.4 reference manual describes it.
 *
 * It is built on lua.h alone, and follows the same rule on OS threads.
 */
#ifndef lauxlib_h
#define lauxlib_h

#include <stddef.h>
#include <stdio.h>

#include "lua.h"

#define LUA_GNAME "_G"
#define LUA_ERRFILE (LUA_ERRERR + 1)

/* Keys of the registry. */
#define LUA_LOADED_TABLE "_LOADED"
#define LUA_PRELOAD_TABLE "_PRELOAD"
#define LUA_FILEHANDLE "FILE*"

/* Marks a function that always raises. It has a result only so that callers can write `return`. */
#define LUAL_RAISES __attribute__((noreturn, cold))

/* States. */

#define LUAL_NUMSIZES (sizeof(lua_Integer) * 16 + sizeof(lua_Number))

LUALIB_API lua_State *luaL_newstate(void);
LUALIB_API void luaL_checkversion_(lua_State *state, lua_Number version, size_t number_sizes);

#define luaL_checkversion(state) luaL_checkversion_(state, LUA_VERSION_NUM, LUAL_NUMSIZES)

/* Arguments. */

LUALIB_API LUAL_RAISES int luaL_argerror(lua_State *state, int argument, const char *message);
LUALIB_API LUAL_RAISES int luaL_typeerror(lua_State *state, int argument, const char *expected);
LUALIB_API void luaL_checkany(lua_State *state, int argument);
LUALIB_API void luaL_checktype(lua_State *state, int argument, int type);
LUALIB_API lua_Integer luaL_checkinteger(lua_State *state, int argument);
LUALIB_API lua_Integer luaL_optinteger(lua_State *state, int argument, lua_Integer fallback);
LUALIB_API lua_Number luaL_checknumber(lua_State *state, int argument);
LUALIB_API lua_Number luaL_optnumber(lua_State *state, int argument, lua_Number fallback);
LUALIB_API const char *luaL_checklstring(lua_State *state, int argument, size_t *length);
LUALIB_API const char *luaL_optlstring(lua_State *state, int argument, const char *fallback,
                                       size_t *length);
LUALIB_API int luaL_checkoption(lua_State *state, int argument, const char *fallback,
                                const char *const options[]);
LUALIB_API void *luaL_checkudata(lua_State *state, int argument, const char *type_name);
LUALIB_API void *luaL_testudata(lua_State *state, int argument, const char *type_name);
LUALIB_API void luaL_checkstack(lua_State *state, int count, const char *message);

#define luaL_checkstring(state, argument) luaL_checklstring(state, argument, NULL)
#define luaL_optstring(state, argument, fallback) luaL_optlstring(state, argument, fallback, NULL)
#define luaL_opt(state, check, argument, fallback) \
    (lua_isnoneornil(state, argument) ? (fallback) : check(state, argument))
#define luaL_argcheck(state, condition, argument, message) \
    ((void)(luai_likely(condition) || luaL_argerror(state, argument, message)))
#define luaL_argexpected(state, condition, argument, expected) \
    ((void)(luai_likely(condition) || luaL_typeerror(state, argument, expected)))

/* Errors and results. */

LUALIB_API LUAL_RAISES int luaL_error(lua_State *state, const char *format, ...);
LUALIB_API void luaL_where(lua_State *state, int level);
LUALIB_API void luaL_traceback(lua_State *state, lua_State *thread, const char *message, int level);
LUALIB_API int luaL_fileresult(lua_State *state, int succeeded, const char *file_name);
LUALIB_API int luaL_execresult(lua_State *state, int status);

#define luaL_pushfail(state) lua_pushnil(state)

/* Values and metatables. */

LUALIB_API int luaL_newmetatable(lua_State *state, const char *type_name);
LUALIB_API void luaL_setmetatable(lua_State *state, const char *type_name);
LUALIB_API int luaL_getmetafield(lua_State *state, int index, const char *name);
LUALIB_API int luaL_callmeta(lua_State *state, int index, const char *name);
LUALIB_API const char *luaL_tolstring(lua_State *state, int index, size_t *length);
LUALIB_API lua_Integer luaL_len(lua_State *state, int index);

#define luaL_getmetatable(state, type_name) lua_getfield(state, LUA_REGISTRYINDEX, type_name)
#define luaL_typename(state, index) lua_typename(state, lua_type(state, index))

/* Integer arithmetic that wraps around, as Lua's does. */
#define luaL_intop(operation, left, right) \
    ((lua_Integer)((lua_Unsigned)(left)operation(lua_Unsigned)(right)))

/* References. */

#define LUA_NOREF (-2)
#define LUA_REFNIL (-1)

LUALIB_API int luaL_ref(lua_State *state, int table);
LUALIB_API void luaL_unref(lua_State *state, int table, int reference);

/* Chunks. */

LUALIB_API int luaL_loadfilex(lua_State *state, const char *file_name, const char *mode);
LUALIB_API int luaL_loadbufferx(lua_State *state, const char *bytes, size_t size,
                                const char *chunk_name, const char *mode);
LUALIB_API int luaL_loadstring(lua_State *state, const char *text);

#define luaL_loadfile(state, file_name) luaL_loadfilex(state, file_name, NULL)
#define luaL_loadbuffer(state, bytes, size, chunk_name) \
    luaL_loadbufferx(state, bytes, size, chunk_name, NULL)
#define luaL_dofile(state, file_name) \
    (luaL_loadfile(state, file_name) || lua_pcall(state, 0, LUA_MULTRET, 0))
#define luaL_dostring(state, text) \
    (luaL_loadstring(state, text) || lua_pcall(state, 0, LUA_MULTRET, 0))

/* Modules. */

typedef struct luaL_Reg {
    const char *name;
    lua_CFunction func;
} luaL_Reg;

LUALIB_API void luaL_setfuncs(lua_State *state, const luaL_Reg *functions, int upvalue_count);
LUALIB_API int luaL_getsubtable(lua_State *state, int index, const char *name);
LUALIB_API void luaL_requiref(lua_State *state, const char *name, lua_CFunction open,
                              int is_global);

#define luaL_newlibtable(state, functions) \
    lua_createtable(state, 0, sizeof(functions) / sizeof((functions)[0]) - 1)
#define luaL_newlib(state, functions)                              \
    (luaL_checkversion(state), luaL_newlibtable(state, functions), \
     luaL_setfuncs(state, functions, 0))

/* String buffers. Modules reach the members by these short names, through macros and directly. */

typedef struct luaL_Buffer {
    char *b;     /* The bytes: `init.b` until they outgrow it. */
    size_t size; /* Their capacity. */
    size_t n;    /* How many are in use. */
    lua_State *L;
    union {
        LUAI_MAXALIGN;
        char b[LUAL_BUFFERSIZE];
    } init;
} luaL_Buffer;

LUALIB_API void luaL_buffinit(lua_State *state, luaL_Buffer *buffer);
LUALIB_API char *luaL_buffinitsize(lua_State *state, luaL_Buffer *buffer, size_t size);
LUALIB_API char *luaL_prepbuffsize(luaL_Buffer *buffer, size_t size);
LUALIB_API void luaL_addlstring(luaL_Buffer *buffer, const char *bytes, size_t length);
LUALIB_API void luaL_addstring(luaL_Buffer *buffer, const char *text);
LUALIB_API void luaL_addvalue(luaL_Buffer *buffer);
LUALIB_API void luaL_addgsub(luaL_Buffer *buffer, const char *text, const char *target,
                             const char *replacement);
LUALIB_API void luaL_pushresult(luaL_Buffer *buffer);
LUALIB_API void luaL_pushresultsize(luaL_Buffer *buffer, size_t size);
LUALIB_API const char *luaL_gsub(lua_State *state, const char *text, const char *target,
                                 const char *replacement);

#define luaL_buffaddr(buffer) ((buffer)->b)
#define luaL_bufflen(buffer) ((buffer)->n)
#define luaL_addsize(buffer, count) ((buffer)->n += (count))
#define luaL_buffsub(buffer, count) ((buffer)->n -= (count))
#define luaL_prepbuffer(buffer) luaL_prepbuffsize(buffer, LUAL_BUFFERSIZE)
#define luaL_addchar(buffer, byte)                                         \
    ((void)((buffer)->n < (buffer)->size || luaL_prepbuffsize(buffer, 1)), \
     (buffer)->b[(buffer)->n++] = (byte))

/* The start of a userdata whose metatable is LUA_FILEHANDLE. */
typedef struct luaL_Stream {
    FILE *f;
    lua_CFunction closef; /* NULL once the file is closed. */
} luaL_Stream;

/* Modules written for PUC Lua use these although the manual does not list them. */
#ifndef lua_assert
#define lua_assert(condition) ((void)0)
#endif
#ifndef lua_writestring
#define lua_writestring(bytes, length) fwrite(bytes, 1, length, stdout)
#endif
#ifndef lua_writeline
#define lua_writeline() (lua_writestring("\n", 1), fflush(stdout))
#endif
#ifndef lua_writestringerror
#define lua_writestringerror(format, text) (fprintf(stderr, format, text), fflush(stderr))
#endif

#ifdef LUA_COMPAT_APIINTCASTS
#define luaL_checkint(state, argument) ((int)luaL_checkinteger(state, argument))
#define luaL_checklong(state, argument) ((long)luaL_checkinteger(state, argument))
#define luaL_checkunsigned(state, argument) ((lua_Unsigned)luaL_checkinteger(state, argument))
#define luaL_optint(state, argument, fallback) ((int)luaL_optinteger(state, argument, fallback))
#define luaL_optlong(state, argument, fallback) ((long)luaL_optinteger(state, argument, fallback))
#define luaL_optunsigned(state, argument, fallback) \
    ((lua_Unsigned)luaL_optinteger(state, argument, (lua_Integer)(fallback)))
#endif

#endif

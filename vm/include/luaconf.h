/* The choices that fix Moonstep's binary interface.
 *
 * They are those of Debian's liblua5.4, so that hosts and modules built for it run unchanged. They
 * are facts, not settings: the VM relies on 64-bit integers and IEEE doubles.
 */
#ifndef luaconf_h
#define luaconf_h

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

#ifdef _WIN32
#define MOONSTEP_VISIBLE
#else
#define MOONSTEP_VISIBLE __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
#define LUA_API extern "C" MOONSTEP_VISIBLE
#else
#define LUA_API extern MOONSTEP_VISIBLE
#endif
#define LUALIB_API LUA_API
#define LUAMOD_API LUA_API

/* Numbers. */

#define LUA_INT_INT 1
#define LUA_INT_LONG 2
#define LUA_INT_LONGLONG 3
#define LUA_INT_TYPE LUA_INT_LONGLONG

#define LUA_INTEGER long long
#define LUA_UNSIGNED unsigned long long
#define LUA_MAXINTEGER LLONG_MAX
#define LUA_MININTEGER LLONG_MIN
#define LUA_MAXUNSIGNED ULLONG_MAX
#define LUA_INTEGER_FRMLEN "ll"
#define LUA_INTEGER_FMT "%lld"
#define LUAI_UACINT LUA_INTEGER

#define LUA_FLOAT_FLOAT 1
#define LUA_FLOAT_DOUBLE 2
#define LUA_FLOAT_LONGDOUBLE 3
#define LUA_FLOAT_TYPE LUA_FLOAT_DOUBLE

#define LUA_NUMBER double
#define LUA_NUMBER_FRMLEN ""
#define LUA_NUMBER_FMT "%.14g"
#define LUAI_UACNUMBER LUA_NUMBER

#define LUA_KCONTEXT intptr_t

/* Stores a float that has an integral value in `*result`, and says whether it was in range. */
#define lua_numbertointeger(number, result)                                              \
    ((number) >= (LUA_NUMBER)LUA_MININTEGER && (number) < -(LUA_NUMBER)LUA_MININTEGER && \
     (*(result) = (LUA_INTEGER)(number), 1))

/* Modules written for PUC Lua use these although the manual does not list them. */
#define l_mathop(function) function
#define l_floor(number) floor(number)
#define lua_number2str(text, size, number) \
    snprintf(text, size, LUA_NUMBER_FMT, (LUA_NUMBER)(number))
#define lua_integer2str(text, size, number) \
    snprintf(text, size, LUA_INTEGER_FMT, (LUA_INTEGER)(number))
#define lua_str2number(text, end) strtod(text, end)
#define luai_likely(condition) __builtin_expect((condition) != 0, 1)
#define luai_unlikely(condition) __builtin_expect((condition) != 0, 0)

/* Sizes that are compiled into hosts and modules. */

#define LUAI_MAXSTACK 1000000 /* Slots in one thread's stack; pseudo-indices lie beyond it. */
#define LUA_EXTRASPACE (sizeof(void *)) /* The host's own bytes in front of each lua_State. */
#define LUA_IDSIZE 60                   /* Bytes in lua_Debug's short_src. */
#define LUAL_BUFFERSIZE ((int)(16 * sizeof(void *) * sizeof(LUA_NUMBER)))

/* Members of a union that is aligned as userdata memory is. */
#define LUAI_MAXALIGN    \
    LUA_NUMBER number;   \
    LUA_INTEGER integer; \
    void *pointer

/* Where `require` searches. */

#define LUA_PATH_SEP ";"
#define LUA_PATH_MARK "?"
#define LUA_EXEC_DIR "!"

#define LUA_VDIR "5.4"

#ifdef _WIN32

#define LUA_DIRSEP "\\"
#define LUA_LDIR "!\\lua\\"
#define LUA_CDIR "!\\"
#define LUA_SHRDIR "!\\..\\share\\lua\\5.4\\"

/* clang-format off */
#define LUA_PATH_DEFAULT                                    \
    LUA_LDIR "?.lua;" LUA_LDIR "?\\init.lua;"               \
    LUA_CDIR "?.lua;" LUA_CDIR "?\\init.lua;"               \
    LUA_SHRDIR "?.lua;" LUA_SHRDIR "?\\init.lua;"           \
    ".\\?.lua;.\\?\\init.lua"

#define LUA_CPATH_DEFAULT                                   \
    LUA_CDIR "?.dll;"                                       \
    LUA_CDIR "..\\lib\\lua\\5.4\\?.dll;"                    \
    LUA_CDIR "loadall.dll;"                                 \
    ".\\?.dll"
/* clang-format on */

#else

#define LUA_DIRSEP "/"
#define LUA_ROOT "/usr/local/"
#define LUA_LDIR LUA_ROOT "share/lua/5.4/"
#define LUA_CDIR LUA_ROOT "lib/lua/5.4/"

/* The build defines the triplet, such as "x86_64-linux-gnu", on systems that have one. */
#ifdef MOONSTEP_MULTIARCH
#define MOONSTEP_MULTIARCH_CPATH "/usr/lib/" MOONSTEP_MULTIARCH "/lua/5.4/?.so;"
#else
#define MOONSTEP_MULTIARCH_CPATH ""
#endif

/* clang-format off */
#define LUA_PATH_DEFAULT                                    \
    LUA_LDIR "?.lua;" LUA_LDIR "?/init.lua;"                \
    LUA_CDIR "?.lua;" LUA_CDIR "?/init.lua;"                \
    "/usr/share/lua/5.4/?.lua;/usr/share/lua/5.4/?/init.lua;" \
    "./?.lua;./?/init.lua"

#define LUA_CPATH_DEFAULT                                   \
    LUA_CDIR "?.so;"                                        \
    MOONSTEP_MULTIARCH_CPATH                                \
    "/usr/lib/lua/5.4/?.so;"                                \
    LUA_CDIR "loadall.so;"                                  \
    "./?.so"
/* clang-format on */

#endif

/* The VM always has Lua 5.3's math functions and its `__lt` fallback for `__le`. A host that
 * defines LUA_COMPAT_5_3 also gets the older spellings of the C API. */
#ifdef LUA_COMPAT_5_3
#define LUA_COMPAT_APIINTCASTS
#define lua_strlen(state, index) lua_rawlen(state, index)
#define lua_objlen(state, index) lua_rawlen(state, index)
#define lua_equal(state, left, right) lua_compare(state, left, right, LUA_OPEQ)
#define lua_lessthan(state, left, right) lua_compare(state, left, right, LUA_OPLT)
#endif

#endif

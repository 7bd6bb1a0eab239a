/* The library functions that the interpreter recognises by address, to run their common cases
 * without a call frame. Each is the complete function, and the fallback for every other case.
 */
#ifndef MOONSTEP_LIBRARY_BUILTINS_H
#define MOONSTEP_LIBRARY_BUILTINS_H

#include "lua.h"

int builtin_assert(lua_State *state);
int builtin_getmetatable(lua_State *state);
int builtin_ipairs(lua_State *state);
int builtin_ipairs_step(lua_State *state);
int builtin_next(lua_State *state);
int builtin_pairs(lua_State *state);
int builtin_pcall(lua_State *state);
int builtin_rawequal(lua_State *state);
int builtin_rawget(lua_State *state);
int builtin_rawlen(lua_State *state);
int builtin_select(lua_State *state);
int builtin_setmetatable(lua_State *state);
int builtin_tostring(lua_State *state);
int builtin_type(lua_State *state);
int builtin_xpcall(lua_State *state);

int builtin_math_abs(lua_State *state);
int builtin_math_ceil(lua_State *state);
int builtin_math_cos(lua_State *state);
int builtin_math_floor(lua_State *state);
int builtin_math_max(lua_State *state);
int builtin_math_min(lua_State *state);
int builtin_math_sin(lua_State *state);
int builtin_math_sqrt(lua_State *state);

int builtin_string_byte(lua_State *state);
int builtin_string_char(lua_State *state);
int builtin_string_len(lua_State *state);
int builtin_string_sub(lua_State *state);

int builtin_table_insert(lua_State *state);
int builtin_table_remove(lua_State *state);
int builtin_table_unpack(lua_State *state);

int builtin_coroutine_resume(lua_State *state);
int builtin_coroutine_yield(lua_State *state);

/* What coroutine.wrap returns: a closure whose only upvalue is the coroutine. */
int builtin_coroutine_wrapped(lua_State *state);

#endif

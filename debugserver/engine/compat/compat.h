/* The differences between Lua 5.1 to 5.5 and LuaJIT, behind one set of names.
 *
 * The rest of the server includes this instead of Lua's headers, and tests no version. LuaJIT loads
 * the 5.1 binary, so it is told apart at run time. Only the OS thread that is running a state may
 * pass it here. A function that pushes or allocates can raise, as the API under it does.
 */
#ifndef MOONSTEP_ENGINE_COMPAT_H
#define MOONSTEP_ENGINE_COMPAT_H

#include <stdbool.h>
#include <stddef.h>

/* So that a module loads into the wrong version of Lua, and can say so: see entry/stock_module.c.
 */
#ifdef MOONSTEP_WEAK_API
#include <luaconf.h>
#undef LUA_API
#define LUA_API extern __attribute__((weak))
#endif

#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>

#ifndef LUA_OK
#define LUA_OK 0
#endif

/* Whether globals are fields of the variable _ENV, and not of a function's environment. */
#define COMPAT_HAS_ENV_VARIABLE (LUA_VERSION_NUM >= 502)

/* Whether numbers have an integer subtype. */
#define COMPAT_HAS_INTEGERS (LUA_VERSION_NUM >= 503)

/* How many locals after the table of a generic `for` its current key is. */
#define COMPAT_LOOP_KEY_DISTANCE (LUA_VERSION_NUM >= 505 ? 2 : 1)

/* The field of `package` that lists the ways to find a module. */
#define COMPAT_SEARCHERS (LUA_VERSION_NUM >= 502 ? "searchers" : "loaders")

/* What lua_type gives for LuaJIT's FFI values. */
#define COMPAT_TYPE_CDATA 10

static inline int compat_absolute_index(lua_State *thread, int index) {
    return index > 0 || index <= LUA_REGISTRYINDEX ? index : lua_gettop(thread) + index + 1;
}

static inline size_t compat_raw_length(lua_State *thread, int index) {
#if LUA_VERSION_NUM >= 502
    return (size_t)lua_rawlen(thread, index);
#else
    return lua_objlen(thread, index);
#endif
}

static inline bool compat_is_integer(lua_State *thread, int index) {
#if COMPAT_HAS_INTEGERS
    return lua_isinteger(thread, index);
#else
    (void)thread;
    (void)index;
    return false;
#endif
}

static inline void compat_push_globals(lua_State *thread) {
#if LUA_VERSION_NUM >= 502
    lua_pushglobaltable(thread);
#else
    lua_pushvalue(thread, LUA_GLOBALSINDEX);
#endif
}

/* Pushes table[key] for a light userdata key, and returns its type. */
static inline int compat_raw_get_pointer(lua_State *thread, int table, const void *key) {
#if LUA_VERSION_NUM >= 503
    return lua_rawgetp(thread, table, key);
#else
    table = compat_absolute_index(thread, table);
    lua_pushlightuserdata(thread, (void *)key);
    lua_rawget(thread, table);
    return lua_type(thread, -1);
#endif
}

/* Pops a value into table[key], for a light userdata key. */
static inline void compat_raw_set_pointer(lua_State *thread, int table, const void *key) {
    table = compat_absolute_index(thread, table);
    lua_pushlightuserdata(thread, (void *)key);
    lua_insert(thread, -2);
    lua_rawset(thread, table);
}

/* Pushes table[name] without metamethods, and returns its type. */
static inline int compat_raw_get_field(lua_State *thread, int table, const char *name) {
    table = compat_absolute_index(thread, table);
    lua_pushstring(thread, name);
    lua_rawget(thread, table);
    return lua_type(thread, -1);
}

/* Pushes `subject` as a value on another coroutine of its state. */
void compat_push_thread(lua_State *thread, lua_State *subject);

/* Pushes package.loaded[name], or else that global, as for Neovim's `vim`. Returns its type. */
int compat_push_module(lua_State *thread, const char *name);

/* Pushes package.loaded[library][name], or nil, and returns its type. It reads no global. */
int compat_push_library_field(lua_State *thread, const char *library, const char *name);

/* Does not raise. */
bool compat_is_luajit(lua_State *thread);

/* Calls `function` in protected mode with `context` as its one argument, a light userdata. Leaves
 * nothing on success and the error otherwise, and does not raise even when memory is short. */
int compat_protect(lua_State *thread, lua_CFunction function, void *context);

/* lua_load for source text. Binary chunks are refused. */
int compat_load_text(lua_State *thread, const char *text, size_t length, const char *chunk_name);

/* Pops a value and makes it the source of globals for the chunk just loaded at `index`. */
void compat_set_chunk_environment(lua_State *thread, int index);

/* Pushes the globals of the function at `index`, for when no variable _ENV is in scope. */
void compat_push_default_environment(lua_State *thread, int index);

/* Pushes a userdata's user value, counted from 1. False, with nothing pushed, past the last. */
bool compat_push_user_value(lua_State *thread, int index, int number);

/* Pops a function into a user value that holds one, as only Lua 5.3 and later allow. */
void compat_set_user_value(lua_State *thread, int index, int number);

/* lua_setupvalue. Use this instead, since PUC Lua 5.1's can let the collector free the value. It
 * needs two free slots, and does not raise. */
const char *compat_set_upvalue(lua_State *thread, int index, int number);

/* lua_upvaluejoin, which PUC Lua 5.1 lacks. */
bool compat_can_join_upvalues(lua_State *thread);
void compat_join_upvalue(lua_State *thread, int index, int number, int source, int source_number);

/* lua_upvalueid, or NULL on PUC Lua 5.1. */
const void *compat_upvalue_id(lua_State *thread, int index, int number);

/* Makes a coroutine forget the host's context, which it has inherited or kept from an earlier call.
 */
void compat_clear_host_context(lua_State *thread);

/* Whether the record from lua_getstack stands for frames lost to tail calls, and has no function.
 * Only PUC Lua 5.1 has such levels. The record must have been filled with "S". */
bool compat_is_lost_frame(const lua_Debug *frame);

/* Whether a frame replaced its caller by a tail call. False where Lua does not record it. */
bool compat_is_tail_call(lua_State *thread, lua_Debug *frame);

/* The length of the chunk name in a record filled with "S". */
size_t compat_source_length(const lua_Debug *frame);

/* The letters that lua_getinfo takes, apart from "f" and "L". */
#define COMPAT_INFO_LETTERS \
    (LUA_VERSION_NUM >= 504 ? "Slnutr" : LUA_VERSION_NUM >= 502 ? "Slnut" : "Slnu")

/* Adds what debug.getinfo gives for one of those letters to the table on top of the stack. */
void compat_add_info(lua_State *thread, const lua_Debug *info, char letter);

/* The state's main thread, or NULL on Lua 5.1 and LuaJIT until it has been passed here itself. */
lua_State *compat_main_thread(lua_State *thread);

/* Why `...` cannot be read in a frame, or NULL if it can. */
const char *compat_varargs_obstacle(lua_State *thread, lua_Debug *frame);

/* For a record filled with "u". LuaJIT does not say, and Lua 5.1 shows no varargs. */
bool compat_may_be_vararg(lua_State *thread, const lua_Debug *record);

/* The name of a parameter, counted from 1, of the Lua function on top of the stack, or NULL. */
const char *compat_parameter_name(lua_State *thread, int number);

/* Sets up what the next three and compat_set_upvalue need. Call it once for a state, outside any
 * hook. */
void compat_prepare(lua_State *thread);

/* Pushes what debug.traceback gives for `subject`. `message` may be NULL. */
void compat_push_traceback(lua_State *thread, lua_State *subject, const char *message, int level);

/* Lets the hook of another coroutine fire although a hook is running, which only LuaJIT forbids.
 * Does not raise. */
void compat_allow_nested_hooks(lua_State *thread);

/* Whether the coroutine is one that this layer made, and not the program. */
bool compat_is_own_coroutine(lua_State *thread, lua_State *coroutine);

/* Whether print converts its arguments with the global `tostring`. */
#define COMPAT_PRINT_CALLS_TOSTRING (LUA_VERSION_NUM < 504)

/* Pushes what print writes for a value, without running its __tostring. */
void compat_push_printed(lua_State *thread, int index);

/* Pushes what io.write writes for a string or a number. */
void compat_push_written(lua_State *thread, int index);

/* Pushes a C function with the upvalues and environment of the one at `index`, so that it can call
 * that one's code in its own frame. */
void compat_push_wrapper(lua_State *thread, int index, lua_CFunction function);

#endif

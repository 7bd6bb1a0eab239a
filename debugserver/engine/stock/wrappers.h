/* Puts the engine's wrappers in the place of library functions, without the program's noticing.
 *
 * A function keeps its identity, and only its code changes, so references that were taken earlier
 * lead to the wrapper too. From Lua 5.2 a C function without upvalues is a plain address. One of
 * Lua's own then gets a detour. Failing that, its wrapper is another value, and the references must
 * be rewritten: see engine_push_wrapped. For the OS thread that is running the state. These can
 * raise.
 */
#ifndef MOONSTEP_ENGINE_STOCK_WRAPPERS_H
#define MOONSTEP_ENGINE_STOCK_WRAPPERS_H

#include "engine/compat/compat.h"

/* Pushes what takes the place of the C function at `index`, which may be that very function. The
 * wrapper can call the original's code in its own frame. `name` is the one that Lua's library has
 * for such a function, or NULL. */
void wrappers_push(lua_State *thread, int index, const char *name, lua_CFunction wrapper);

/* Wraps a field of the value on top of the stack, if that is a table and the field is a C function,
 * which it gives. Otherwise, or if the state has this wrapper already, it gives NULL. */
lua_CFunction wrappers_wrap(lua_State *thread, const char *name, lua_CFunction wrapper);

/* Wraps the field `name` of a loaded module, if that is a C function. */
void wrappers_wrap_field(lua_State *thread, const char *module, const char *name,
                         lua_CFunction wrapper);

/* What the wrapper must call, or NULL if the state does not have it. It does not raise. */
lua_CFunction wrappers_original(lua_State *thread, lua_CFunction wrapper);

/* Lua's own function of this name, in the base, debug or io library. It does not raise, and gives
 * NULL if there is none. ":write" names a method of files. */
lua_CFunction wrappers_standard(const char *name);

/* LuaJIT compiles some library functions in line, and would pass the wrapper by. This makes the one
 * on top of the stack an ordinary C function. Code that is already compiled must be dropped. */
void wrappers_prevent_inlining(lua_State *thread);

#endif

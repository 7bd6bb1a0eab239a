/* Puts the engine's wrappers in the place of library functions, without the program's noticing.
 *
 * A closure keeps its identity, and only its code changes, so references that were taken earlier
 * lead to the wrapper too. From Lua 5.2 a C function without upvalues is a plain value. Its wrapper
 * is another, and the references must be rewritten: see engine_push_wrapped. For the OS thread that
 * is running the state. These can raise.
 */
#ifndef MOONSTEP_ENGINE_STOCK_WRAPPERS_H
#define MOONSTEP_ENGINE_STOCK_WRAPPERS_H

#include "engine/compat/compat.h"

/* Pushes what takes the place of the C function at `index`, which may be that very closure. The
 * wrapper can call the original's code in its own frame. */
void wrappers_push(lua_State *thread, int index, lua_CFunction wrapper);

/* Wraps the field `name` of a loaded module, if that is a C function. */
void wrappers_wrap_field(lua_State *thread, const char *module, const char *name,
                         lua_CFunction wrapper);

/* In a wrapper that wrappers_wrap_field has installed. It does not raise. */
lua_CFunction wrappers_original(lua_State *thread, lua_CFunction wrapper);

/* LuaJIT compiles some library functions in line, and would pass the wrapper by. This makes the one
 * on top of the stack an ordinary C function. Code that is already compiled must be dropped. */
void wrappers_prevent_inlining(lua_State *thread);

#endif

/* What the hook engine does on LuaJIT alone. For the OS thread that is running the state.
 *
 * Compiled code fires no hooks, so the compiler is off while anything is armed. And LuaJIT reports
 * a line again each time that a call on it returns, which must not count as reaching it.
 */
#ifndef MOONSTEP_ENGINE_HOOK_LUAJIT_H
#define MOONSTEP_ENGINE_HOOK_LUAJIT_H

#include "compat/compat.h"

typedef struct LuaJit LuaJit;

/* NULL when memory is short. It is given to `free`. */
LuaJit *luajit_create(void);

/* Drops all compiled code and stops the compiler, or puts it back as it was. Does not raise. */
void luajit_set_interpreting(LuaJit *luajit, lua_State *thread, bool interpreting);

/* Level 0 is being called, or is returning: its caller is in the middle of a line. */
void luajit_notice_transfer(LuaJit *luajit, lua_State *thread, bool is_call);

/* Call it for every line event. */
bool luajit_is_repeated_line(LuaJit *luajit, lua_State *thread, const lua_Debug *frame);

#endif

/* What the stock engine does on LuaJIT alone. For the OS thread that is running the state.
 *
 * Compiled code fires no hooks, so the compiler is off while they serve and traps do not. And
 * LuaJIT reports a line again each time that a call on it returns, which must not count as reaching
 * it.
 */
#ifndef MOONSTEP_ENGINE_STOCK_LUAJIT_H
#define MOONSTEP_ENGINE_STOCK_LUAJIT_H

#include "engine/engine.h"

typedef struct LuaJit LuaJit;

/* The flag beside the hook's mask that is set while a handler of jit.attach runs. */
enum {
    LUAJIT_IN_HANDLER = 1 << 5,
    /* Likewise while a finalizer runs. */
    LUAJIT_IN_FINALIZER = 1 << 6,
};

/* NULL when memory is short, which the second accepts. */
LuaJit *luajit_create(void);
void luajit_destroy(LuaJit *luajit);

/* Prepares a state for luajit_finish_recording. Can raise. */
void luajit_prepare(lua_State *thread);

/* A hook or an error only marks a recording as failed, and LuaJIT cleans up at the next instruction
 * or call. It crashes then if the traces have been flushed meanwhile, or if it must report from a
 * coroutine that has no Lua function. This has it clean up now. The engine must be muted, and no
 * recording may be going on still. Does not raise. */
void luajit_finish_recording(lua_State *thread);

/* Drops all compiled code and stops the compiler, or puts it back as it was. Gives whether that is
 * a change. Does not raise. */
bool luajit_set_interpreting(LuaJit *luajit, lua_State *thread, bool interpreting);

/* Whether LuaJIT has refused that, as it does inside a finalizer. An interrupt is then on its way,
 * at which to try again. */
bool luajit_is_switch_due(const LuaJit *luajit);

/* Switches the compiler as what is armed requires. The engine must be muted. */
void luajit_update_compiler(Engine *engine);

/* The program is calling jit.on or jit.off for all its code. Gives whether that must wait until the
 * engine has done with the compiler, and is then remembered. */
bool luajit_postpone_switch(LuaJit *luajit, bool is_on);

/* Level 0 is being called, or is returning: its caller is in the middle of a line. */
void luajit_notice_transfer(LuaJit *luajit, lua_State *thread, bool is_call);

/* Some C functions cause no repeat, and then the next report of their line is a loop's new round.
 * A repeat comes with the first instruction, so instructions are counted for a moment. */
bool luajit_needs_count(const LuaJit *luajit);
void luajit_count(LuaJit *luajit, lua_State *thread, const lua_Debug *frame);

/* Call it for every line event. */
bool luajit_is_repeated_line(LuaJit *luajit, lua_State *thread, const lua_Debug *frame);

#endif

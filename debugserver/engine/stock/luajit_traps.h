/* Breakpoints on LuaJIT with its compiler on. For the OS thread that is running the state.
 *
 * 1. Each armed line has a few instructions as its "sites" (luajit_sites.c, luajit_arming.c).
 * 2. Their opcodes lead through a gate in the dispatch table. At a site, the gate has LuaJIT run
 * one count hook, which delivers the event (luajit_gates.c).
 * 3. While the compiler records, a site reads as an instruction that it gives up at. So compiled
 * code never includes one, and goes back to the interpreter to reach it (luajit_compiler.c).
 * 4. Compiled code keeps all its locals, for the stack that a stop shows (luajit_locals.c).
 *    Code from before the first breakpoint does not (luajit_dropped.c).
 * 5. A loop that never leaves compiled code is made to, for an interrupt (luajit_exits.c).
 *
 * Hooks still serve for steps, and report the breakpoints too while they do.
 */
#ifndef MOONSTEP_ENGINE_STOCK_LUAJIT_TRAPS_H
#define MOONSTEP_ENGINE_STOCK_LUAJIT_TRAPS_H

#include "engine/stock/state.h"

/* Sets `engine->luajit_traps`, or else the engine's notice. All the others need the former. */
void luajit_traps_open(Engine *engine);
void luajit_traps_close(Engine *engine, lua_State *thread);

/* At the end of the debugger's work: brings the sites up to date, and says whether hooks serve. */
void luajit_traps_apply(Engine *engine);

/* Whether the compiler can be on although code is watched. */
bool luajit_traps_can_serve(const Engine *engine);

/* Whether it must be off all the same, because a stack is near its limit. */
bool luajit_traps_is_deaf(const Engine *engine);

/* False if there is surely no recording, not even one that has failed and awaits its end. */
bool luajit_traps_may_be_recording(const Engine *engine);

/* At each event of a hook, which has ended any recording. */
void luajit_traps_notice_hook(Engine *engine);

/* At a line's start in a hook. Gives whether the hook must leave the breakpoints there to a trap.
 */
bool luajit_traps_take_line(Engine *engine);

/* The place of the trap whose event is being delivered, or NULL. It is given only once, since a
 * stop may change the code. */
const CodePlace *luajit_traps_take_place(Engine *engine, const lua_State *thread, int level);

/* Whether it is the hook that a gate sets for one instruction. For any OS thread. */
bool luajit_traps_owns_hook(lua_Hook hook);

/* Indexes every function, in a time that hardly depends on the size of the heap. False if the
 * caller should walk the heap, which is exact about what is garbage. */
bool luajit_traps_survey(Engine *engine);

/* Likewise for an array of all coroutines, which it pushes unless it gives false. It can raise. */
bool luajit_traps_push_coroutines(const Engine *engine, lua_State *thread);

/* The chunk on top of the stack was loaded for a reload, or is taken up by one. Does not raise. */
void luajit_traps_notice_version(Engine *engine, lua_State *thread, bool is_adopted);

/* For each tick of the alarm: gets an interrupt through to a loop that never leaves compiled code.
 * The second must come before the alarm ends. Both are for a holder of the tracker's lock. */
void luajit_traps_force_exit(Engine *engine, void *registers);
void luajit_traps_cancel_exit(Engine *engine);

/* False if that could not be proved to work, or is being tried in vain. For any OS thread. */
bool luajit_traps_can_force_exit(const Engine *engine);

/* ---- For code that runs for the debugger ---- */

/* Makes sure that no compiled code runs until the debugger's work is done. False if it cannot. */
bool luajit_traps_drop_compiled_code(Engine *engine);

/* Lets one function be called with no hook, and calls `set_hook` just before any other is, apart
 * from those that the interpreter has built in. That is far cheaper than a call hook. False if the
 * caller must set one now. */
bool luajit_traps_guard_calls(Engine *engine, void (*set_hook)(Engine *engine));
void luajit_traps_end_guard(Engine *engine);

/* What an allocator leads to, if the traps have put it in front, and otherwise itself. */
lua_Alloc luajit_traps_unwrap_allocator(lua_Alloc allocator);

#endif

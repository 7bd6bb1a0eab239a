/* What LuaJIT is doing as it raises an error, and which of its calls are protected.
 *
 * For the OS thread that is running the state.
 */
#ifndef MOONSTEP_ENGINE_STOCK_LAYOUT_LUAJIT_PROTECTION_H
#define MOONSTEP_ENGINE_STOCK_LAYOUT_LUAJIT_PROTECTION_H

#include "engine/compat/compat.h"
#include "engine/engine.h"

/* For one thread at a time, with the base library open. It can raise. */
bool luajit_protection_learn(lua_State *scratch);

/* False in compiled code and in the compiler, where the stack is not fit to be read or used. An
 * error of compiled code is raised again once the interpreter has taken over. */
bool luajit_is_interpreting(lua_State *thread);

/* Whether the stack has overflowed as compiled code was about to write its frames. It can be used
 * then, but what the trace has assigned is missing from the top frame. LuaJIT takes the added room
 * away before it raises the error again. */
bool luajit_is_overflowing_at_exit(lua_State *thread);

/* Whether values can be pushed, which at the stack's limit would raise. An overflow adds room. */
bool luajit_has_room(lua_State *thread);

/* LuaJIT keeps track of the running coroutine, but does not put that right when it unwinds. So
 * whoever runs code on another one in between must. */
void luajit_mark_running(lua_State *thread);

/* The nearest pcall, xpcall, lua_pcall or lua_resume, with the level of the function that made it.
 * `load` is that function's code, which protects its reader and leaves no mark of that. It takes
 * time in proportion to the level, and needs one free slot. */
Protection luajit_find_protection(lua_State *thread, lua_CFunction load);

/* compat_next_frame for LuaJIT. */
bool luajit_next_frame(lua_State *thread, int level, lua_Debug *frame);

/* For any coroutine of a state, and for signal handlers: the number of the trace that is running,
 * or 0, and the coroutine that is. */
unsigned luajit_running_trace(lua_State *thread);
void luajit_set_running_trace(lua_State *thread, int32_t number);
lua_State *luajit_running_thread(lua_State *thread);

#endif

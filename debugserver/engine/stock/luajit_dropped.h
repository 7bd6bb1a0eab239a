/* Finds the locals that LuaJIT's compiled code may have dropped: see engine_is_local_dropped.
 *
 * Such a local is dead, in a function that is part of a trace which was made without
 * luajit_locals.c. For the OS thread that is running the state.
 */
#ifndef MOONSTEP_ENGINE_STOCK_LUAJIT_DROPPED_H
#define MOONSTEP_ENGINE_STOCK_LUAJIT_DROPPED_H

#include "engine/stock/state.h"

/* For compat_protect with the engine, as that opens. */
int dropped_prepare(lua_State *thread);

/* The traces that are left, and the record of frames, hold all the evidence again. */
void dropped_trust_traces(Engine *engine);

/* Must come before the engine flushes traces, which are the evidence. It records the locals that
 * they may have dropped, and each stays in doubt until its value changes. It can raise.
 */
void dropped_record_frames(Engine *engine, lua_State *thread);

/* The same, given the array of all coroutines on top of the stack. */
void dropped_record_coroutines(Engine *engine, lua_State *thread);

#endif

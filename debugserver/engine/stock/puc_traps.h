/* What the rest of the engine asks of PUC Lua's traps. See puc_state.h. */
#ifndef MOONSTEP_ENGINE_STOCK_PUC_TRAPS_H
#define MOONSTEP_ENGINE_STOCK_PUC_TRAPS_H

#include "engine/stock/state.h"

/* Sets `puc` and `has_traps`, and tracks the older coroutines, if this Lua's layouts can be proved.
 * The allocator must be watched already. It does not raise. */
bool puc_traps_open(Engine *engine);

/* After the tracker has let go of the engine. */
void puc_traps_close(Engine *engine);

/* Leaves the breakpoints to hooks from now on. The allocator may call it. */
void puc_traps_give_up(Engine *engine);

/* The armed places have changed. The second puts that into effect, as the engine is unmuted. */
void puc_traps_invalidate(Engine *engine);
void puc_traps_apply(Engine *engine);

/* jump_table_commit, for any OS thread without the tracker's lock. */
bool puc_traps_commit(void);

/* Bracket the report of a line event. The first learns new code, and may give EVENT_ENTRY, or
 * EVENT_RETURNED if the host had taken our hook away. */
unsigned puc_traps_before_line(Engine *engine, lua_State *thread, lua_Debug *frame);
void puc_traps_after_line(Engine *engine, lua_State *thread, const lua_Debug *frame);

/* engine_place, if that is the frame whose site is being reported. Otherwise NULL. */
const CodePlace *puc_traps_hit_place(const Engine *engine, lua_State *thread, int level);

/* Whether it is the hook that a trap sets for one instruction. That looks for an interrupt by
 * itself, and must not be replaced. For any OS thread, and for signal handlers. */
bool puc_traps_owns_hook(lua_Hook hook);

/* Makes the state's next instruction look for an interrupt, even if the host replaces our hook
 * before that. For the OS thread that is running the state, under the tracker's lock. */
void puc_traps_catch_interrupt(Engine *engine);

#endif

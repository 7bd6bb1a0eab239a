/* Objects with a `__gc` metamethod: registered, then pending once unreachable, then finalized. */
#ifndef MOONSTEP_MEMORY_FINALIZER_H
#define MOONSTEP_MEMORY_FINALIZER_H

#include "object/state.h"

void finalizer_register(lua_State *thread, Object *object);

/* Makes pending those that marking left white, and says whether there were any. */
bool finalizer_queue_unreachable(Collector *collector);
void finalizer_mark_pending(Collector *collector);

/* Runs up to `limit` finalizers on `thread`, whose stack may move. Their errors become warnings. */
void finalizer_run_pending(lua_State *thread, size_t limit);

/* For lua_close: runs them all, reachable or not. */
void finalizer_run_all(lua_State *thread);

#endif

/* Protected calls in the past. Travel itself is probe_travel, in moonstep_rewind.h. */
#ifndef MOONSTEP_HISTORY_TRAVEL_H
#define MOONSTEP_HISTORY_TRAVEL_H

#include "execute/protect.h"

/* protect_and_unwind for a thread in the past, whose frames beyond the current one are in use. */
int travel_protect(lua_State *thread, ProtectedWork *work, void *context, Value *level,
                   int handler_slot);

#endif

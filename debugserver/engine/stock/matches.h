/* Keeps an evaluation out of a pattern match that would not end. For the OS thread that is running
 * the state. */
#ifndef MOONSTEP_ENGINE_STOCK_MATCHES_H
#define MOONSTEP_ENGINE_STOCK_MATCHES_H

#include "engine/compat/compat.h"

/* At a hook's event for the call of a C function: why it must not be made, or NULL. */
const char *matches_refuse_call(lua_State *thread, lua_Debug *event);

#endif

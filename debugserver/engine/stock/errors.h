/* EVENT_ERROR on a stock Lua, and who will catch the error. */
#ifndef MOONSTEP_ENGINE_STOCK_ERRORS_H
#define MOONSTEP_ENGINE_STOCK_ERRORS_H

#include "engine/stock/state.h"

/* Gives whether this Lua can have FEATURE_ERRORS. The first call in the process finds that out, on
 * a scratch state. Any OS thread may call it, and it does not raise. */
bool errors_prepare(void);

/* For the OS thread that is running the state. */
void errors_select(Engine *engine, bool selected);

#endif

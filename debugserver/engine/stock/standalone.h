/* Recognises a stock Lua's own stand-alone interpreter. Any thread may call this. */
#ifndef MOONSTEP_ENGINE_STOCK_STANDALONE_H
#define MOONSTEP_ENGINE_STOCK_STANDALONE_H

#include "engine/compat/compat.h"

/* Whether the function at the bottom of a stack is that interpreter's, in a process that will show
 * no prompt. Such a process ends when an error reaches that function. */
bool standalone_is_running_script(lua_CFunction lowest);

#endif

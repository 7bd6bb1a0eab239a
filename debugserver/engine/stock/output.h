/* A stock Lua does not report its output, so print, io.write and file:write get wrappers that do.
 */
#ifndef MOONSTEP_ENGINE_STOCK_OUTPUT_H
#define MOONSTEP_ENGINE_STOCK_OUTPUT_H

#include "engine/compat/compat.h"

/* They stay for the life of the state, so that their identity never changes while it runs. Does not
 * raise, and does nothing the second time. */
void output_install_wrappers(lua_State *thread);

#endif

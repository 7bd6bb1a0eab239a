/* Tells the debugger of the files that a host loads by Lua's C API, as LOVE and nginx do. */
#ifndef MOONSTEP_ENGINE_STOCK_HOST_LOADERS_H
#define MOONSTEP_ENGINE_STOCK_HOST_LOADERS_H

#include "engine/compat/compat.h"

/* Redirects the imports of the objects that are loaded now. */
void host_loaders_redirect(lua_State *thread);

#endif

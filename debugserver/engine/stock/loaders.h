/* Without a hook, a stock Lua does not report what it loads. So the searcher of Lua modules,
 * loadfile and dofile get wrappers that tell loaded_files.h. */
#ifndef MOONSTEP_ENGINE_STOCK_LOADERS_H
#define MOONSTEP_ENGINE_STOCK_LOADERS_H

#include "engine/compat/compat.h"

/* They stay for the life of the state. Does not raise, and does nothing the second time. */
void loaders_install_wrappers(lua_State *thread);

/* After that, and once: wraps package.loadlib and the searcher of C modules, for hook_guard.h. */
void loaders_install_library_wrappers(lua_State *thread);

/* The C code that a frame of `load` has in this state, given the library's own. It needs a free
 * slot. */
lua_CFunction loaders_code_of_load(lua_State *thread, lua_CFunction original);

#endif

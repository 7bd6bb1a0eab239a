/* Tells the debugger of files that a state has loaded, while they still hold the text that was
 * loaded. A reload needs that text, and a file without functions leaves no code by which to find it
 * later.
 *
 * Only the OS thread that is running the state may call these.
 */
#ifndef MOONSTEP_ENGINE_LOADED_FILES_H
#define MOONSTEP_ENGINE_LOADED_FILES_H

#include "engine/base.h"

/* Adds the files whose top level is running near the top of the coroutine's stack. */
void loaded_files_add_callers(const EngineBase *base, lua_State *thread);

/* Pushes package.loaded[module], and gives its type. */
int loaded_files_push_module(lua_State *thread, const char *module);

/* Adds the files that a loaded module can be seen to come from, whichever searcher found it. It
 * needs a few free slots, and may raise for want of memory. */
void loaded_files_add_module(const EngineBase *base, lua_State *thread, const char *module);

/* Adds the modules in package.loaded. `thread` is a spare coroutine. Does not raise. */
void loaded_files_add_modules(const EngineBase *base, lua_State *thread);

#endif

/* Reads call stacks where a stock Lua's own functions are too slow or unsafe.
 *
 * Each engine implements these: see native/frames.c and stock/layout/frames.c.
 */
#ifndef MOONSTEP_ENGINE_COMPAT_FRAMES_H
#define MOONSTEP_ENGINE_COMPAT_FRAMES_H

#include "engine/compat/compat.h"

/* lua_getstack for a loop over all levels: unless `level` is 0, the record must be that of the
 * level before. A stock Lua would count from the top each time, which takes a minute on a full
 * stack. */
bool compat_next_frame(lua_State *thread, int level, lua_Debug *frame);

/* lua_getlocal, but a function that Lua is still loading comes as nil, since a look at its upvalues
 * or its code would crash. The record must have been filled with "S", and two slots be free. */
const char *compat_get_local(lua_State *thread, const lua_Debug *frame, int number);

#endif

/* Small blocks that a state has freed, kept for its OS thread's next allocations.
 *
 * glibc's malloc takes locks once a process has a second thread, so the server's thread alone would
 * slow a program that allocates much by a tenth. Reusing blocks wins that back. It is done only for
 * the allocator of luaL_newstate, where nobody can be counting.
 */
#ifndef MOONSTEP_ENGINE_HOOK_SPARE_BLOCKS_H
#define MOONSTEP_ENGINE_HOOK_SPARE_BLOCKS_H

#include "compat/compat.h"

/* Gives a stand-in for the allocator if it is luaL_newstate's, or else the allocator itself. */
lua_Alloc spare_blocks_in_front_of(lua_Alloc allocator);

#endif

/* Frames and functions as the debug interface shows them. lua_getinfo is defined here too. */
#ifndef MOONSTEP_DEBUG_FRAME_INFO_H
#define MOONSTEP_DEBUG_FRAME_INFO_H

#include "object/prototype.h"

/* Level 0 is the running function. NULL if there is no such level. */
ALWAYS_INLINE CallFrame *frame_at_level(const lua_State *thread, int level) {
    return level >= 0 && level < thread_depth(thread) ? thread->frame - level : NULL;
}

/* Finds a local as lua_getlocal numbers them, and gives its name or NULL. */
const char *frame_find_local(const lua_State *thread, const CallFrame *frame, int number,
                             Value **slot);

/* A chunk name as messages show it. */
void source_shorten(const char *source, size_t length, char text[LUA_IDSIZE]);
void prototype_short_source(const Prototype *prototype, char text[LUA_IDSIZE]);

/* The chunk name, which is "=?" when stripped. */
const char *prototype_source(const Prototype *prototype, size_t *length);

#endif

/* Tells equal functions apart that two chunks of one name have, as `init.lua` does when it is
 * loaded from two folders. Only the addresses of their bodies differ, so this needs Lua's layout.
 *
 * Only the OS thread that is running the state may call these. They do not raise.
 */
#ifndef MOONSTEP_ENGINE_STOCK_TWINS_H
#define MOONSTEP_ENGINE_STOCK_TWINS_H

#include "engine/stock/state.h"

static inline bool twins_can_be_told(const Engine *engine) {
    return engine->puc || engine->luajit_traps;
}

/* For the main function on top of the stack, which has just been loaded as `chunk`. `earlier` is
 * the one other chunk that is known by its name, or NULL. A name costs nothing until it has had
 * one. */
void twins_record(Engine *engine, lua_State *thread, uint64_t name_hash, const Chunk *chunk,
                  const Chunk *earlier);

/* The chunk of a body, or NULL if it is not known. It may be gone, so only compare it. */
const Chunk *twins_find(const Engine *engine, uint64_t name_hash, const void *body);

/* For when a load goes unrecorded. */
void twins_forget(Engine *engine);

#endif

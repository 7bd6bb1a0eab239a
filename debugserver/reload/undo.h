/* The log of the fields that a reload has added, so that a refusal can take them away again. Only
 * the OS thread that is running the state may call these. `log` is the index of a table. */
#ifndef MOONSTEP_RELOAD_UNDO_H
#define MOONSTEP_RELOAD_UNDO_H

#include "engine/compat/compat.h"

/* Pops a table, a key that it lacks, and a value, and stores the value. */
void undo_add_field(lua_State *thread, int log);

/* It allocates nothing, so it works when memory has run out. */
void undo_all(lua_State *thread, int log);

#endif

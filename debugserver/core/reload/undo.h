/* The log of what a reload has stored, so that a refusal can take it back. Only the OS thread that
 * is running the state may call these. `log` is the index of a table. */
#ifndef MOONSTEP_CORE_RELOAD_UNDO_H
#define MOONSTEP_CORE_RELOAD_UNDO_H

#include "engine/compat/compat.h"

/* Pops a table, a key and a value, and stores the value without any metamethod. */
void undo_set_field(lua_State *thread, int log);

/* Pops a value and a cell, and writes the value to the cell. */
void undo_write_cell(lua_State *thread, int log);

/* A Lua function whose argument is the log. */
int undo_all(lua_State *thread);

#endif

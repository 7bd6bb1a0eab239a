/* A cell: a Lua value that stands for one variable, so that a closure can be made to share it.
 *
 * It is a closure whose one upvalue is the variable. PUC Lua 5.1 cannot join upvalues, so there it
 * leads to the closure in which the variable was found. Only the state's OS thread may call these.
 */
#ifndef MOONSTEP_CORE_RELOAD_CELL_H
#define MOONSTEP_CORE_RELOAD_CELL_H

#include "engine/compat/compat.h"

/* Replaces the value on top of the stack with a new variable that holds it. */
void cell_create(lua_State *thread);

/* Pushes the cell of an upvalue of the Lua function at `index`. */
void cell_push_upvalue(lua_State *thread, int index, int number);

/* Replaces a cell with its closure, and gives the number of the upvalue. */
int cell_unpack(lua_State *thread);

/* Replaces the cell on top of the stack with its value. */
void cell_read(lua_State *thread);

/* Pops a cell, and the value under it which it stores. */
void cell_write(lua_State *thread);

/* Pops a cell, and makes it an upvalue of the function at `index`. Lua 5.1 copies its value. */
void cell_join(lua_State *thread, int index, int number);

/* Whether the table at `index` is a cell. */
bool cell_is_at(lua_State *thread, int index);

#endif

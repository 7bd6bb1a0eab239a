/* Converts between Lua values and JSON trees, on the thread that runs the Lua state. */
#ifndef MOONSTEP_SCRIPT_JSON_H
#define MOONSTEP_SCRIPT_JSON_H

#include <lua.h>

#include "script/tree.h"

/* Nulls become nil. Raises an error when memory runs out. */
void json_push(lua_State *state, const JsonTree *value);

/* Never raises, so that no tree is lost: gives NULL and sets `*problem` instead. A table is an
 * array if it is a sequence, or is empty and not marked by json_mark_object. A NULL light userdata
 * is null. */
JsonTree *json_from_lua(lua_State *state, int index, const char **problem);

/* The Lua function that marks its argument as an object, and returns it. */
int json_mark_object(lua_State *state);

#endif

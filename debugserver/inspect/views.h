/* Children that are computed and not stored: by __debugview, __pairs or __tostring, or by listing
 * the state's coroutines. Only a request's handler may call these. */
#ifndef MOONSTEP_INSPECT_VIEWS_H
#define MOONSTEP_INSPECT_VIEWS_H

#include "inspect/inspector.h"

/* The metafield by which a program presents its own objects. */
#define VIEW_METAFIELD "__debugview"

/* Whether the value's metatable has a function of that name. It runs nothing. */
bool views_has_metamethod(lua_State *thread, int index, const char *name);

/* Pushes a table of the children of a handle whose value is at `index`. A metamethod that fails
 * gives the entry `error`. The table is computed once, so that its pages agree. */
void views_push(Request *request, const Handle *handle, int index);

#endif

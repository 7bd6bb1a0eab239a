/* Children that are computed and not stored: by __debugview, __pairs or __tostring, or by listing
 * the state's coroutines. The rules of inspector.h apply. */
#ifndef MOONSTEP_CORE_INSPECT_VIEWS_H
#define MOONSTEP_CORE_INSPECT_VIEWS_H

#include "core/inspect/handle.h"

/* The metafield by which a program presents its own objects. */
#define VIEW_METAFIELD "__debugview"

/* Whether the value's metatable has a function of that name. It runs nothing. */
bool views_has_metamethod(lua_State *thread, int index, const char *name);

/* Pushes a table of the children of a handle whose value is at `index`. A metamethod that fails
 * gives the entry `error`. The table is computed once, so that its pages agree. */
void views_push(Inspector *inspector, const Handle *handle, int index);

#endif

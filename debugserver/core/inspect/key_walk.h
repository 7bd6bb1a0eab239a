/* Numbers the named keys of a table that is too large to sort, in the order that `next` gives them.
 *
 * A walk goes only as far as it is asked to, and remembers one key in a hundred. It is a Lua table,
 * which starts empty and holds for as long as the table does not change. `table` and `walk` are
 * absolute stack slots. The rules of inspector.h apply.
 */
#ifndef MOONSTEP_CORE_INSPECT_KEY_WALK_H
#define MOONSTEP_CORE_INSPECT_KEY_WALK_H

#include "engine/compat/compat.h"

/* Gives the number of keys, or `wanted` if there are more. */
int key_walk_count(lua_State *thread, int table, int walk, int wanted);

/* Pushes a key that has been counted. They count from 1, and are quickest to read in order. */
void key_walk_push(lua_State *thread, int table, int walk, int number);

#endif

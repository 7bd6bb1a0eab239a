/* What the table handlers try when their first guess fails: every case that calls no function.
 *
 * These are out of line to keep the interpreter small, and take keys by value so that its operands
 * can stay in registers.
 */
#ifndef MOONSTEP_EXECUTE_LOOKUP_H
#define MOONSTEP_EXECUTE_LOOKUP_H

#include "execute/operation.h"
#include "object/table.h"

/* These follow `__index` tables, and give NULL if a function must be called or an error raised.
 * The first corrects the operation's prediction. */
const Value *lookup_name(const Global *global, const Value *object, Operation *operation);
const Value *lookup_key(const Global *global, const Value *object, Payload key, Tag key_tag);

/* The node of the operation's name, now predicted, or NULL. */
TableNode *lookup_node(const Table *table, Operation *operation);

/* Does the store, unless there is a `__newindex` to consult. */
bool lookup_and_store(lua_State *thread, Table *table, Payload key, Tag key_tag, Payload value,
                      Tag value_tag);

#endif

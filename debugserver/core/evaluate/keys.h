/* The order in which a table's entries are shown: its sequence, and then its named keys, sorted.
 *
 * A named key is any that is not in the sequence. All access is raw. Only the OS thread that is
 * running the state may call these, in protected mode.
 */
#ifndef MOONSTEP_CORE_EVALUATE_KEYS_H
#define MOONSTEP_CORE_EVALUATE_KEYS_H

#include "engine/compat/compat.h"

typedef enum KeyOrder {
    KEYS_PLAIN,        /* Numbers, strings, booleans, and then objects by address. */
    KEYS_LIBRARY_LAST, /* The same, with the standard library's names at the end. */
} KeyOrder;

int keys_sequence_length(lua_State *thread, int table);

/* Like lua_next, but skips a sequence of this length and leaves no value. */
bool keys_next(lua_State *thread, int table, int length);

/* The number of named keys, or `limit` if there are more. */
int keys_count(lua_State *thread, int table, int limit);

/* Pushes a sorted array of the named keys, or of the first `limit` that `next` gives. Gives their
 * number. */
int keys_push_sorted(lua_State *thread, int table, int limit, KeyOrder order);

#endif

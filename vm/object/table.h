/* Tables, without metamethods: an array part for the keys 1 to n, and nodes for the rest.
 *
 * A key's chain starts at its main position, and a node that occupies another key's main position
 * is moved out. A node whose value is nil keeps its key, so a traversal survives removals.
 *
 * Which border `#` finds in a table with holes depends on the sizes of the parts, on which nodes
 * integers take, and on `reach`. Programs lean on it, so all three behave as they are seen to in
 * PUC Lua 5.4. The two borders.lua files in tests/lua/language compare them.
 */
#ifndef MOONSTEP_OBJECT_TABLE_H
#define MOONSTEP_OBJECT_TABLE_H

#include "memory/heap.h"
#include "object/store.h"
#include "object/string.h"

/* `value.key_tag` is the key's tag, and `value.link` the offset to the next node, or 0. */
typedef struct TableNode {
    Value value;
    Payload key;
} TableNode;

/* Parts that are blocks of their own. Small ones made with the table share its cell instead. */
enum {
    TABLE_OWNS_ARRAY = 1,
    TABLE_OWNS_NODES = 2
};

/* Invariants:
 * - `reach` is at most `array_size`, and is 0 only if that is.
 * - The number of nodes is a power of two, and every node from `free_cursor` on has a key.
 * - A key with a value is found from its main position. None is NaN, a float with an integer value,
 *   or an integer that the array part covers.
 * - A metamethod whose bit is in `absent_metamethods` is not in the table. */
struct Table {
    Object header;
    uint8_t absent_metamethods; /* Bits by Metamethod. Any new string key clears them. */
    uint32_t array_size;
    Object *gray_link;
    Value *array;
    TableNode *nodes;
    Table *metatable;
    uint32_t node_mask;
    uint32_t free_cursor;
    /* Where the search for a border starts, and how far the interpreter indexes with no further
     * test. Finding a border may lower it, and the use of a higher element raises it again. */
    uint32_t reach;
    uint8_t owns;
    /* Nodes that hold no integers are laid out for speed, by a shape or with room to spare. They
     * get their regular size, for at least `promised_entries`, before it can affect a border. */
    bool has_provisional_nodes;
    uint16_t promised_entries;
};

/* The block of an array part has room for this many, so that a short list grows in place. */
enum {
    SMALLEST_ARRAY_BLOCK = 4
};

ALWAYS_INLINE size_t table_array_bytes(size_t array_size) {
    return (array_size < SMALLEST_ARRAY_BLOCK ? SMALLEST_ARRAY_BLOCK : array_size) * sizeof(Value);
}

/* The nodes of a table without any: one empty node, so that a lookup needs no special case. */
extern const TableNode table_no_nodes;

/* What table_get gives for a missing key. */
extern const Value table_absent;

ALWAYS_INLINE size_t table_node_count(const Table *table) {
    return table->nodes == &table_no_nodes ? 0 : table->node_mask + (size_t)1;
}

ALWAYS_INLINE Value node_key(const TableNode *node) {
    return (Value){.as = node->key, .tag = node->value.key_tag};
}

ALWAYS_INLINE bool node_has_name(const TableNode *node, const String *name) {
    return LIKELY(node->key.string == name) && LIKELY(node->value.key_tag == TAG_SHORT_STRING);
}

/* The table_find functions give a key's slot, which may hold nil, or NULL. A "name" is a short
 * string. */
ALWAYS_INLINE Value *table_find_name(const Table *table, const String *name) {
    assert(name->header.tag == TAG_SHORT_STRING);
    TableNode *node = &table->nodes[name->hash & table->node_mask];
    while (!node_has_name(node, name)) {
        if (node->value.link == 0) {
            return NULL;
        }
        node += node->value.link;
    }
    return &node->value;
}

/* An odd modulus spreads keys that differ only in their high bits. Narrow division is faster. */
ALWAYS_INLINE TableNode *table_integer_position(const Table *table, lua_Integer key) {
    uint32_t modulus = table->node_mask | 1;
    uint64_t word = (uint64_t)key;
    return &table->nodes[LIKELY(word <= UINT32_MAX) ? (uint32_t)word % modulus : word % modulus];
}

ALWAYS_INLINE Value *table_find_integer_node(const Table *table, lua_Integer key) {
    TableNode *node = table_integer_position(table, key);
    while (node->key.integer != key || node->value.key_tag != TAG_INTEGER) {
        if (node->value.link == 0) {
            return NULL;
        }
        node += node->value.link;
    }
    return &node->value;
}

ALWAYS_INLINE bool table_array_holds(const Table *table, lua_Integer key) {
    return (lua_Unsigned)key - 1 < table->array_size;
}

/* The same as table_array_holds, for an element that the program uses. A debugger's use of it must
 * not change what `#` gives later. */
ALWAYS_INLINE bool table_reach_for(const Global *global, Table *table, lua_Integer key) {
    if (LIKELY((lua_Unsigned)key - 1 < table->reach)) {
        return true;
    }
    if (!table_array_holds(table, key)) {
        return false;
    }
    if (LIKELY(!global->probe.busy)) {
        table->reach = (uint32_t)key;
    }
    return true;
}

Value *table_find_other(const Table *table, const Value *key);
Value *table_access_float(const Global *global, Table *table, const Value *key);

ALWAYS_INLINE Value *table_find(const Table *table, const Value *key) {
    if (key->tag == TAG_INTEGER) {
        return table_array_holds(table, key->as.integer)
                   ? &table->array[key->as.integer - 1]
                   : table_find_integer_node(table, key->as.integer);
    }
    if (key->tag == TAG_SHORT_STRING) {
        return table_find_name(table, key->as.string);
    }
    return table_find_other(table, key);
}

ALWAYS_INLINE const Value *table_get(const Table *table, const Value *key) {
    const Value *slot = table_find(table, key);
    return slot ? slot : &table_absent;
}

/* The same as table_find and table_get, for a key that the program uses. */
ALWAYS_INLINE Value *table_access(const Global *global, Table *table, const Value *key) {
    if (key->tag == TAG_INTEGER) {
        return table_reach_for(global, table, key->as.integer)
                   ? &table->array[key->as.integer - 1]
                   : table_find_integer_node(table, key->as.integer);
    }
    if (key->tag == TAG_SHORT_STRING) {
        return table_find_name(table, key->as.string);
    }
    return key->tag == TAG_FLOAT ? table_access_float(global, table, key)
                                 : table_find_other(table, key);
}

ALWAYS_INLINE const Value *table_read(const Global *global, Table *table, const Value *key) {
    const Value *slot = table_access(global, table, key);
    return slot ? slot : &table_absent;
}

/* Stores under a key that has no slot. Raises an error for nil or NaN. `key` and `value` must not
 * lie in the table. */
void table_insert(lua_State *thread, Table *table, const Value *key, const Value *value);

/* `slot` is what table_access gave for the key. */
ALWAYS_INLINE void table_set_found(lua_State *thread, Table *table, Value *slot, const Value *key,
                                   const Value *value) {
    table->absent_metamethods = 0;
    if (LIKELY(slot)) {
        store_value(thread, &table->header, slot, value);
    } else {
        table_insert(thread, table, key, value);
    }
}

ALWAYS_INLINE void table_set(lua_State *thread, Table *table, const Value *key,
                             const Value *value) {
    table_set_found(thread, table, table_access(thread->global, table, key), key, value);
}

lua_Unsigned table_search_border(const Global *global, Table *table);

/* In a list that only grows, the border is at `reach`. */
ALWAYS_INLINE lua_Unsigned table_length(const Global *global, Table *table) {
    uint32_t reach = table->reach;
    if (LIKELY(reach < table->array_size) && LIKELY(!value_is_nil(&table->array[reach - 1])) &&
        LIKELY(value_is_nil(&table->array[reach]))) {
        return reach;
    }
    return table_search_border(global, table);
}

/* A traversal counts through the array part and then the nodes. This gives the first entry from
 * `position` on as entry[0] and entry[1], and returns the position after it, or 0 at the end. */
ALWAYS_INLINE size_t table_next(const Table *table, size_t position, Value *entry) {
    size_t array_size = table->array_size;
    for (; position < array_size; position++) {
        if (LIKELY(!value_is_nil(&table->array[position]))) {
            value_copy(&entry[1], &table->array[position]);
            value_set_integer(&entry[0], (lua_Integer)position + 1);
            return position + 1;
        }
    }
    for (size_t index = position - array_size; index <= table->node_mask; index++) {
        const TableNode *node = &table->nodes[index];
        if (!value_is_nil(&node->value)) {
            Value key = node_key(node);
            value_copy(&entry[1], &node->value);
            value_copy(&entry[0], &key);
            return array_size + index + 1;
        }
    }
    return 0;
}

/* Where a traversal goes on after `key`, or says that the key was never in the table. */
bool table_position_after(const Table *table, const Value *key, size_t *position);

/* The same, first trying `*position`, where the last traversal of any table stopped. That spares a
 * visit to the key and to its chain, both of which miss the cache in a large table. */
ALWAYS_INLINE bool table_resume_after(const Table *table, const Value *key, size_t *position) {
    size_t index = *position - table->array_size - 1;
    return (index <= table->node_mask && value_is_collectable(key) &&
            table->nodes[index].value.key_tag == key->tag &&
            table->nodes[index].key.object == key->as.object) ||
           table_position_after(table, key, position);
}

/* Gives a new key a node with a nil value, or NULL when no node is free. `recorder` is NULL unless
 * the change goes in its journal. */
TableNode *table_claim_node(Table *table, const Value *key, Global *recorder);

ALWAYS_INLINE void table_release(Heap *heap, const Table *table) {
    if (table->owns & TABLE_OWNS_ARRAY) {
        heap_free_block(heap, table->array, table_array_bytes(table->array_size));
    }
    if (table->owns & TABLE_OWNS_NODES) {
        heap_free_block(heap, table->nodes, table_node_count(table) * sizeof(TableNode));
    }
}

#endif

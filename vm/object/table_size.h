/* Making tables, and choosing the sizes of their parts. */
#ifndef MOONSTEP_OBJECT_TABLE_SIZE_H
#define MOONSTEP_OBJECT_TABLE_SIZE_H

#include "object/table.h"

/* The keys that a constructor is about to set, already hashed into nodes with nil values. Tables
 * that start as a copy of it need no insertion. */
typedef struct TableShape {
    uint32_t node_count;
    uint32_t free_cursor;
    bool has_names;
    uint16_t promised_entries;
    TableNode nodes[];
} TableShape;

/* Puts a new table in `result`, which the collector must be able to reach. */
Table *table_new(lua_State *thread, Value *result, size_t array_size, size_t entry_count);
Table *table_new_shaped(lua_State *thread, Value *result, size_t array_size,
                        const TableShape *shape);

/* The names must be distinct, and outlive the shape. `entry_count` is what the constructor asks
 * for. */
TableShape *table_shape_new(lua_State *thread, String *const *names, size_t name_count,
                            size_t entry_count);
void table_shape_free(Heap *heap, TableShape *shape);

/* A slot for a new key, which must not be nil, NaN or a float with an integer value. */
Value *table_make_slot(lua_State *thread, Table *table, const Value *key);

void table_grow_array(lua_State *thread, Table *table, size_t array_size);

#endif

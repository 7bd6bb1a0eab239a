#include "object/table_size.h"

#include "debug/message.h"
#include "execute/error.h"
#include "history/record.h"

enum {
    LARGEST_ARRAY_LOG = 31,
    LARGEST_NODES_LOG = 30, /* Links between nodes are 32-bit offsets. */
    SMALLEST_PROVISIONAL_NODES = 2,
    /* A part in the table's own cell saves an allocation, and is lost if the table outgrows it. */
    LARGEST_SHARED_CELL = 512,
    SMALLEST_POPULATED_ARRAY = 16384,
};

/* The smallest n with 2^n >= count. */
static unsigned ceiling_log2(size_t count) {
    return count <= 1 ? 0 : 64 - (unsigned)__builtin_clzll(count - 1);
}

static size_t node_count_for(size_t entry_count) {
    return entry_count == 0 ? 0 : (size_t)1 << ceiling_log2(entry_count);
}

ALWAYS_INLINE void clear_values(Value *values, size_t from, size_t to) {
    for (size_t index = from; index < to; index++) {
        value_set_nil(&values[index]);
    }
}

ALWAYS_INLINE void use_nodes(Table *table, TableNode *nodes, size_t count) {
    assert((count & (count - 1)) == 0);
    table->nodes = count ? nodes : (TableNode *)&table_no_nodes;
    table->node_mask = count ? (uint32_t)count - 1 : 0;
    table->free_cursor = (uint32_t)count;
}

static void use_empty_nodes(Table *table, TableNode *nodes, size_t count) {
    for (size_t index = 0; index < count; index++) {
        nodes[index] = (TableNode){.value.tag = TAG_NIL};
    }
    use_nodes(table, nodes, count);
}

static void check_sizes(lua_State *thread, size_t array_size, size_t node_count) {
    if (array_size > (size_t)1 << LARGEST_ARRAY_LOG || node_count > 1 << LARGEST_NODES_LOG) {
        message_raise(thread, "table overflow");
    }
}

/* Moves an entry that the table already had, so it needs no barrier and wakes no watch. */
static void place_entry(Table *table, const Value *key, const Value *value) {
    bool in_array = key->tag == TAG_INTEGER && table_array_holds(table, key->as.integer);
    value_copy(in_array ? &table->array[key->as.integer - 1]
                        : &table_claim_node(table, key, NULL)->value,
               value);
}

/* The journal refers to slots by address, so while it is kept a table's old parts go to it. */
static void retire_parts(Global *global, Table *table, const Table *old) {
    if (!journal_covers(global, &table->header)) {
        table_release(&global->heap, old);
        return;
    }
    if (old->owns & TABLE_OWNS_ARRAY) {
        journal_keep_block(global, old->array, table_array_bytes(old->array_size));
    }
    if (old->owns & TABLE_OWNS_NODES) {
        journal_keep_block(global, old->nodes, table_node_count(old) * sizeof(TableNode));
    }
}

ALWAYS_INLINE void record_parts(Global *global, Table *table) {
    if (journal_covers(global, &table->header)) {
        journal_save_bytes(global, &table->array_size, sizeof table->array_size);
        journal_save_bytes(global, &table->reach, sizeof table->reach);
        journal_save_bytes(global, &table->array, sizeof(Value *));
        journal_save_bytes(global, &table->nodes, sizeof(TableNode *));
        journal_save_bytes(global, &table->node_mask, sizeof table->node_mask);
    }
}

static NEVER_INLINE void move_array(lua_State *thread, Table *table, size_t size) {
    Global *global = thread->global;
    check_sizes(thread, size, 0);
    if ((table->owns & TABLE_OWNS_ARRAY) && !journal_covers(global, &table->header)) {
        table->array = heap_resize_block(thread, table->array, table_array_bytes(table->array_size),
                                         table_array_bytes(size));
        return;
    }
    Value *array = heap_new_block(thread, table_array_bytes(size));
    if (table->array_size > 0) {
        memcpy(array, table->array, table->array_size * sizeof(Value));
    }
    if (journal_covers(global, &table->header)) {
        Table old = *table;
        old.owns &= TABLE_OWNS_ARRAY;
        record_parts(global, table);
        retire_parts(global, table, &old);
    }
    table->array = array;
    table->owns |= TABLE_OWNS_ARRAY;
}

/* Integer keys that the larger array part covers must then be moved out of the nodes. */
ALWAYS_INLINE void extend_array(lua_State *thread, Table *table, size_t size) {
    assert(size > table->array_size);
    if (size <= SMALLEST_ARRAY_BLOCK && (table->owns & TABLE_OWNS_ARRAY)) {
        record_parts(thread->global, table);
    } else {
        move_array(thread, table, size);
    }
    if (UNLIKELY(size > SMALLEST_POPULATED_ARRAY)) {
        heap_expect_writes(table->array + table->array_size,
                           (size - table->array_size) * sizeof(Value));
    }
    clear_values(table->array, table->array_size, size);
    table->reach = table->array_size = (uint32_t)size;
}

/* Says whether any key left the nodes for the array part. */
static bool move_keys_to_array(Global *global, Table *table) {
    bool has_moved = false;
    for (size_t index = 0; index <= table->node_mask; index++) {
        TableNode *node = &table->nodes[index];
        if (node->value.key_tag == TAG_INTEGER && table_array_holds(table, node->key.integer)) {
            if (journal_covers(global, &table->header)) {
                journal_save_bytes(global, &node->value, sizeof node->value);
            }
            value_copy(&table->array[node->key.integer - 1], &node->value);
            value_set_nil(&node->value);
            node->value.key_tag = TAG_DEAD_KEY;
            has_moved = true;
        }
    }
    return has_moved;
}

/* Gives the table new nodes, and an array part that is no larger. Failure changes nothing. */
static void rebuild(lua_State *thread, Table *table, size_t array_size, size_t node_count) {
    assert(array_size <= table->array_size && !journal_freezes(thread->global, &table->header));
    Heap *heap = &thread->global->heap;
    check_sizes(thread, array_size, node_count);
    TableNode *nodes = heap_new_block(thread, node_count * sizeof(TableNode));
    Table old = *table;
    record_parts(thread->global, table);
    if (array_size < old.array_size) {
        Value *array =
            array_size ? heap_new_block_or_null(thread, table_array_bytes(array_size)) : NULL;
        if (!array && array_size > 0) {
            heap_free_block(heap, nodes, node_count * sizeof(TableNode));
            error_out_of_memory(thread);
        }
        table->array =
            array ? memcpy(array, old.array, array_size * sizeof(Value)) : (Value *)table;
        table->array_size = (uint32_t)array_size;
        table->owns = array ? TABLE_OWNS_ARRAY : 0;
    } else {
        old.owns &= ~TABLE_OWNS_ARRAY;
    }
    table->reach = table->array_size;
    use_empty_nodes(table, nodes, node_count);
    table->owns = (table->owns & TABLE_OWNS_ARRAY) | (nodes ? TABLE_OWNS_NODES : 0);
    Value entry[2];
    for (size_t position = array_size; (position = table_next(&old, position, entry));) {
        place_entry(table, &entry[0], &entry[1]);
    }
    retire_parts(thread->global, table, &old);
}

void table_grow_array(lua_State *thread, Table *table, size_t array_size) {
    extend_array(thread, table, array_size);
    if (move_keys_to_array(thread->global, table)) {
        rebuild(thread, table, array_size, table_node_count(table));
    }
}

/* How many of a table's integer keys lie in each range (2^(n-1), 2^n]. */
typedef struct KeyCounts {
    size_t by_log[LARGEST_ARRAY_LOG + 1];
    size_t total;
} KeyCounts;

static void count_key(KeyCounts *counts, lua_Integer key) {
    if (key > 0 && key <= 1LL << LARGEST_ARRAY_LOG) {
        counts->by_log[ceiling_log2((size_t)key)]++;
        counts->total++;
    }
}

static size_t count_elements(const Table *table, size_t from, size_t to) {
    size_t count = 0;
    for (size_t index = from; index < to; index++) {
        count += !value_is_nil(&table->array[index]);
    }
    return count;
}

/* The largest power of two that would be more than half full. `*covered` is how full. */
static size_t best_array_size(const KeyCounts *counts, size_t *covered) {
    size_t best = 0;
    size_t below = 0;
    *covered = 0;
    for (unsigned log = 0; log <= LARGEST_ARRAY_LOG && counts->total > (1ULL << log) / 2; log++) {
        below += counts->by_log[log];
        if (below > (1ULL << log) / 2) {
            best = 1ULL << log;
            *covered = below;
        }
    }
    return best;
}

/* Sizes the array part for the integer keys, and takes those that it will hold off `*entries`. */
static size_t plan_array(const Table *table, const Value *new_key, size_t *entries) {
    KeyCounts counts = {0};
    for (size_t index = 0, log = 0; index < table->array_size; log++) {
        size_t end = (size_t)1 << log < table->array_size ? (size_t)1 << log : table->array_size;
        counts.by_log[log] = count_elements(table, index, end);
        counts.total += counts.by_log[log];
        index = end;
    }
    *entries += counts.total;
    for (size_t index = 0; index <= table->node_mask; index++) {
        const TableNode *node = &table->nodes[index];
        if (node->value.key_tag == TAG_INTEGER && !value_is_nil(&node->value)) {
            count_key(&counts, node->key.integer);
        }
    }
    if (new_key->tag == TAG_INTEGER) {
        count_key(&counts, new_key->as.integer);
    }
    size_t covered;
    size_t size = best_array_size(&counts, &covered);
    *entries -= covered;
    return size;
}

typedef struct NodeCounts {
    size_t entries;
    size_t keys; /* Those of removed entries count too. */
    bool has_integers;
} NodeCounts;

static NodeCounts count_nodes(const Table *table) {
    NodeCounts counts = {0};
    for (size_t index = 0; index <= table->node_mask; index++) {
        const Value *value = &table->nodes[index].value;
        counts.entries += !value_is_nil(value);
        counts.keys += value->key_tag != TAG_NIL;
        counts.has_integers |= value->key_tag == TAG_INTEGER;
    }
    return counts;
}

static void promise_entries(Table *table, size_t entries) {
    table->promised_entries = entries < UINT16_MAX ? (uint16_t)entries : UINT16_MAX;
}

/* For a table with no integer keys, whose new key is none either. */
static void grow_provisionally(lua_State *thread, Table *table, size_t entries, bool has_removals) {
    size_t wanted = entries + (has_removals ? entries / 4 : 0);
    rebuild(thread, table, 0, node_count_for(wanted == 1 ? SMALLEST_PROVISIONAL_NODES : wanted));
    if (!table->has_provisional_nodes || entries > table->promised_entries) {
        promise_entries(table, entries);
    }
    table->has_provisional_nodes = true;
}

/* Sizes both parts anew, because no node is free for `new_key`. */
static NEVER_INLINE void rehash(lua_State *thread, Table *table, const Value *new_key) {
    NodeCounts nodes = count_nodes(table);
    size_t entries = nodes.entries + 1;
    bool has_integers = nodes.has_integers || new_key->tag == TAG_INTEGER;
    bool has_removals = nodes.entries < nodes.keys;
    if (!has_integers && table->array_size == 0) {
        grow_provisionally(thread, table, entries, has_removals);
        return;
    }
    size_t array_size = plan_array(table, new_key, &entries);
    bool keeps_nodes = !nodes.has_integers && !has_removals && entries == nodes.entries &&
                       node_count_for(entries) == table_node_count(table);
    if (array_size > table->array_size) {
        extend_array(thread, table, array_size);
        if (keeps_nodes) {
            return;
        }
        move_keys_to_array(thread->global, table);
    }
    rebuild(thread, table, array_size, node_count_for(entries));
}

/* Gives provisional nodes their regular size. Says whether that would leave none free, in which
 * case the caller's rehash does the work. */
static NEVER_INLINE bool regularize_nodes(lua_State *thread, Table *table) {
    NodeCounts nodes = count_nodes(table);
    assert(!nodes.has_integers);
    size_t count = node_count_for(
        nodes.entries > table->promised_entries ? nodes.entries : table->promised_entries);
    bool is_full = nodes.entries == count;
    if (!is_full && (count != table_node_count(table) || nodes.keys > nodes.entries)) {
        uint32_t reach = table->reach;
        rebuild(thread, table, table->array_size, count);
        table->reach = reach;
    }
    table->has_provisional_nodes = false;
    return is_full;
}

/* Whether the key extends a list that fills the array part, in a table with no nodes. A rehash
 * would come to the same size, more slowly. */
static bool is_plain_append(const Table *table, const Value *key) {
    size_t size = table->array_size;
    return table->nodes == &table_no_nodes && key->tag == TAG_INTEGER &&
           (size_t)key->as.integer == size + 1 && count_elements(table, 0, size) == size;
}

Value *table_make_slot(lua_State *thread, Table *table, const Value *key) {
    assert(!value_is_nil(key) && !table_find(table, key));
    Global *recorder = journal_admits(thread, &table->header) ? thread->global : NULL;
    if (UNLIKELY(recorder)) {
        record_writer(thread, thread->frame);
    }
    if (is_plain_append(table, key)) {
        extend_array(thread, table, node_count_for(table->array_size + (size_t)1));
        return &table->array[key->as.integer - 1];
    }
    bool is_full = table->has_provisional_nodes &&
                   (key->tag == TAG_INTEGER || table->array_size > 0) &&
                   regularize_nodes(thread, table);
    TableNode *node = is_full ? NULL : table_claim_node(table, key, recorder);
    if (LIKELY(node)) {
        return &node->value;
    }
    rehash(thread, table, key);
    if (key->tag == TAG_INTEGER && table_array_holds(table, key->as.integer)) {
        return &table->array[key->as.integer - 1];
    }
    return &table_claim_node(table, key, recorder)->value;
}

/* A table with `array_size` nils and room for the nodes in its own cell. The nodes are unset. */
ALWAYS_INLINE Table *allocate(lua_State *thread, Value *result, size_t array_size,
                              size_t node_count) {
    size_t size = sizeof(Table) + node_count * sizeof(TableNode) + array_size * sizeof(Value);
    Table *table = heap_new_object(thread, TAG_TABLE, size);
    TableNode *nodes = (TableNode *)(table + 1);
    table->absent_metamethods = 0;
    table->owns = 0;
    table->reach = table->array_size = (uint32_t)array_size;
    table->array = (Value *)(nodes + node_count);
    table->metatable = NULL;
    table->has_provisional_nodes = false;
    table->promised_entries = 0;
    use_nodes(table, nodes, node_count);
    clear_values(table->array, 0, array_size);
    value_set_object(result, table);
    return table;
}

static bool fits_one_cell(size_t array_size, size_t node_count) {
    return sizeof(Table) + node_count * sizeof(TableNode) + array_size * sizeof(Value) <=
           LARGEST_SHARED_CELL;
}

Table *table_new(lua_State *thread, Value *result, size_t array_size, size_t entry_count) {
    size_t node_count = node_count_for(entry_count);
    if (LIKELY(fits_one_cell(array_size, node_count))) {
        Table *table = allocate(thread, result, array_size, node_count);
        use_empty_nodes(table, table->nodes, node_count);
        return table;
    }
    Table *table = allocate(thread, result, 0, 0);
    if (node_count > 0) {
        rebuild(thread, table, 0, node_count);
    }
    if (array_size > 0) {
        extend_array(thread, table, array_size);
    }
    return table;
}

Table *table_new_shaped(lua_State *thread, Value *result, size_t array_size,
                        const TableShape *shape) {
    size_t node_count = shape->node_count;
    Table *table = LIKELY(fits_one_cell(array_size, node_count))
                       ? allocate(thread, result, array_size, node_count)
                       : table_new(thread, result, array_size, node_count);
    TableNode *nodes = table->nodes;
    for (size_t index = 0; index < node_count; index++) {
        nodes[index] = shape->nodes[index];
    }
    table->free_cursor = shape->free_cursor;
    table->has_provisional_nodes = shape->has_names;
    table->promised_entries = shape->promised_entries;
    return table;
}

TableShape *table_shape_new(lua_State *thread, String *const *names, size_t name_count,
                            size_t entry_count) {
    size_t node_count = node_count_for(entry_count > name_count ? entry_count : name_count);
    TableShape *shape = heap_new_block(thread, sizeof *shape + node_count * sizeof(TableNode));
    Table model = {0};
    use_empty_nodes(&model, shape->nodes, node_count);
    for (size_t index = 0; index < name_count; index++) {
        Value key = value_of_object(names[index]);
        table_claim_node(&model, &key, NULL)->value.tag = TAG_TRUE;
    }
    for (size_t index = 0; index < node_count; index++) {
        value_set_nil(&shape->nodes[index].value);
    }
    shape->node_count = (uint32_t)node_count;
    shape->free_cursor = model.free_cursor;
    promise_entries(&model, entry_count);
    shape->promised_entries = model.promised_entries;
    shape->has_names = name_count > 0;
    return shape;
}

void table_shape_free(Heap *heap, TableShape *shape) {
    heap_free_block(heap, shape, sizeof *shape + shape->node_count * sizeof(TableNode));
}

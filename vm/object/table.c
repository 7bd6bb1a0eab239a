#include "object/table.h"

#include <math.h>

#include "debug/message.h"
#include "history/adopt.h"
#include "history/journal.h"
#include "memory/collector.h"
#include "number/arithmetic.h"
#include "object/table_size.h"

const TableNode table_no_nodes = {.value = {.tag = TAG_NIL, .key_tag = TAG_NIL}};
const Value table_absent = {.tag = TAG_NIL};

static uint32_t hash_word(uint64_t word) {
    return (uint32_t)(((word ^ word >> 32) * GOLDEN_RATIO) >> 32);
}

/* Objects made together lie together, and so do their nodes. The bits above the mask shift the
 * whole run. */
static TableNode *object_position(const Table *table, const Object *object) {
    uint64_t word = (uintptr_t)object / 32;
    uint32_t mask = table->node_mask;
    return &table->nodes[((uint32_t)word + hash_word(word & ~(uint64_t)mask)) & mask];
}

static TableNode *other_position(const Table *table, const Value *key) {
    switch (key->tag) {
    case TAG_LONG_STRING:
        return &table->nodes[string_hash_long(key->as.string) & table->node_mask];
    case TAG_FALSE:
    case TAG_TRUE:
        return &table->nodes[key->tag & table->node_mask];
    case TAG_TABLE ... TAG_THREAD:
        return object_position(table, key->as.object);
    default:
        return &table->nodes[hash_word((uint64_t)key->as.integer) & table->node_mask];
    }
}

ALWAYS_INLINE TableNode *main_position(const Table *table, const Value *key) {
    if (LIKELY(key->tag == TAG_SHORT_STRING)) {
        return &table->nodes[key->as.string->hash & table->node_mask];
    }
    return key->tag == TAG_INTEGER ? table_integer_position(table, key->as.integer)
                                   : other_position(table, key);
}

static bool node_has_key(const TableNode *node, const Value *key) {
    if (node->value.key_tag != key->tag) {
        return false;
    }
    if (key->tag == TAG_LONG_STRING) {
        return string_bytes_equal(node->key.string, key->as.string);
    }
    return key->tag <= TAG_TRUE || node->key.integer == key->as.integer;
}

static bool is_integral_float(const Value *key, int64_t *integer) {
    return key->tag == TAG_FLOAT && float_to_integer(key->as.number, integer);
}

Value *table_find_other(const Table *table, const Value *key) {
    int64_t integer;
    if (is_integral_float(key, &integer)) {
        return table_find(table, &(Value){.as.integer = integer, .tag = TAG_INTEGER});
    }
    if (value_is_nil(key)) {
        return NULL;
    }
    for (TableNode *node = main_position(table, key);; node += node->value.link) {
        if (node_has_key(node, key)) {
            return &node->value;
        }
        if (node->value.link == 0) {
            return NULL;
        }
    }
}

Value *table_access_float(const Global *global, Table *table, const Value *key) {
    int64_t integer;
    if (is_integral_float(key, &integer)) {
        table_reach_for(global, table, integer);
    }
    return table_find_other(table, key);
}

static TableNode *take_free_node(Table *table) {
    while (table->free_cursor > 0) {
        TableNode *node = &table->nodes[--table->free_cursor];
        if (node->value.key_tag == TAG_NIL) {
            return node;
        }
    }
    return NULL;
}

static void node_copy(TableNode *to, const TableNode *from) {
    *to = *from;
    to->value.link += from->value.link ? (int32_t)(from - to) : 0;
}

static TableNode *about_to_change(Global *recorder, TableNode *node) {
    if (UNLIKELY(recorder)) {
        journal_save_bytes(recorder, node, sizeof *node);
    }
    return node;
}

TableNode *table_claim_node(Table *table, const Value *key, Global *recorder) {
    assert(!value_is_nil(key) && !table_find(table, key));
    TableNode *node = main_position(table, key);
    if (!value_is_nil(&node->value) || node == &table_no_nodes) {
        TableNode *spare = take_free_node(table);
        if (!spare) {
            return NULL;
        }
        Value occupant = node_key(node);
        assert(value_is_nil(&spare->value) && spare->value.link == 0);
        TableNode *before = main_position(table, &occupant);
        node_copy(about_to_change(recorder, spare), about_to_change(recorder, node));
        if (before == node) {
            node->value.link = (int32_t)(spare - node);
            node = spare;
        } else {
            while (before + before->value.link != node) {
                before += before->value.link;
            }
            about_to_change(recorder, before)->value.link = (int32_t)(spare - before);
            node->value.link = 0;
        }
        value_set_nil(&node->value);
    } else {
        about_to_change(recorder, node);
    }
    node->key = key->as;
    node->value.key_tag = key->tag;
    return node;
}

void table_insert(lua_State *thread, Table *table, const Value *key, const Value *value) {
    Value plain_key = *key;
    if (UNLIKELY(key->tag == TAG_FLOAT)) {
        int64_t integer;
        if (is_integral_float(key, &integer)) {
            plain_key = value_of_integer(integer);
        } else if (isnan(key->as.number)) {
            message_raise(thread, "table index is NaN");
        }
    } else if (UNLIKELY(value_is_nil(key))) {
        message_raise(thread, "table index is nil");
    }
    if (value_is_nil(value)) {
        return;
    }
    Value *slot = table_make_slot(thread, table, &plain_key);
    if (journal_covers(thread->global, &table->header)) {
        adopt_value(&plain_key);
    }
    if ((table->header.marks & MARK_BLACK) && value_is_white(&plain_key)) {
        collector_rescan(thread->global, &table->header);
    }
    store_value(thread, &table->header, slot, value);
}

static const TableNode *find_dead_key(const Table *table, const Value *key) {
    for (const TableNode *node = main_position(table, key);; node += node->value.link) {
        if (node->value.key_tag == TAG_DEAD_KEY && node->key.object == key->as.object) {
            return node;
        }
        if (node->value.link == 0) {
            return NULL;
        }
    }
}

bool table_position_after(const Table *table, const Value *key, size_t *position) {
    if (value_is_nil(key)) {
        *position = 0;
        return true;
    }
    if (key->tag == TAG_INTEGER && table_array_holds(table, key->as.integer)) {
        *position = (size_t)key->as.integer;
        return true;
    }
    int64_t integer;
    const TableNode *node =
        is_integral_float(key, &integer) ? NULL : (TableNode *)table_find(table, key);
    if (!node && value_is_collectable(key)) {
        node = find_dead_key(table, key);
    }
    if (node) {
        *position = table->array_size + (size_t)(node - table->nodes) + 1;
    }
    return node;
}

#include "memory/weak.h"

#include <string.h>

#include "memory/mark.h"
#include "object/metatable.h"

enum {
    WEAK_KEYS = 1,
    WEAK_VALUES = 2
};

static int weakness_of(const Global *global, const Table *table) {
    const Value *mode = metatable_find(global, table->metatable, METAMETHOD_MODE);
    if (!mode || mode->tag != TAG_SHORT_STRING) {
        return 0;
    }
    const char *letters = mode->as.string->bytes;
    return (strchr(letters, 'k') ? WEAK_KEYS : 0) | (strchr(letters, 'v') ? WEAK_VALUES : 0);
}

/* To a weak table a string is a value like a number, and is never removed. */
static bool is_unreached(Collector *collector, const Value *value) {
    if (value_is_string(value)) {
        mark_value(collector, value);
    }
    return value_is_white(value);
}

static void clear(Global *global, const Table *table, Value *slot) {
    if (!value_is_nil(slot) && journal_covers(global, &table->header)) {
        journal_save_value(global, slot);
    }
    value_set_nil(slot);
}

static Table *next_weak(const Table *table) {
    return (Table *)table->gray_link;
}

bool weak_adopt(Global *global, Table *table) {
    Collector *collector = &global->collector;
    int weakness = weakness_of(global, table);
    if (!weakness) {
        return false;
    }
    if (!collector->finishing_marks) {
        object_push_gray(&collector->gray_again, &table->header);
        return true;
    }
    table->gray_link = collector->weak_tables;
    collector->weak_tables = &table->header;
    for (size_t index = 0; !(weakness & WEAK_VALUES) && index < table->array_size; index++) {
        mark_value(collector, &table->array[index]);
    }
    for (size_t index = 0; !(weakness & WEAK_KEYS) && index < table_node_count(table); index++) {
        if (!value_is_nil(&table->nodes[index].value)) {
            Value key = node_key(&table->nodes[index]);
            mark_value(collector, &key);
        }
    }
    return true;
}

/* Follows a chain of entries within the table at once, each value being the next key: such a chain
 * would otherwise take one pass over all weak tables for each link. */
static void mark_chain(Global *global, Table *table, const Value *value) {
    while (value_is_white(value)) {
        mark_value(&global->collector, value);
        value = table_get(table, value);
    }
    mark_some(global, SIZE_MAX);
}

bool weak_mark_ephemerons(Global *global) {
    Collector *collector = &global->collector;
    bool marked = false;
    for (Table *table = (Table *)collector->weak_tables; table; table = next_weak(table)) {
        if (weakness_of(global, table) != WEAK_KEYS) {
            continue;
        }
        for (size_t index = 0; index < table_node_count(table); index++) {
            TableNode *node = &table->nodes[index];
            Value key = node_key(node);
            if (value_is_white(&node->value) && !is_unreached(collector, &key)) {
                mark_chain(global, table, &node->value);
                marked = true;
            }
        }
    }
    return marked;
}

void weak_clear_values(Global *global) {
    Collector *collector = &global->collector;
    for (Table *table = (Table *)collector->weak_tables; table; table = next_weak(table)) {
        if (!(weakness_of(global, table) & WEAK_VALUES)) {
            continue;
        }
        for (size_t index = 0; index < table->array_size; index++) {
            if (is_unreached(collector, &table->array[index])) {
                clear(global, table, &table->array[index]);
            }
        }
        for (size_t index = 0; index < table_node_count(table); index++) {
            if (is_unreached(collector, &table->nodes[index].value)) {
                clear(global, table, &table->nodes[index].value);
            }
        }
    }
}

void weak_clear_keys(Global *global) {
    assert(global->collector.finishing_marks);
    Collector *collector = &global->collector;
    for (Table *table = (Table *)collector->weak_tables; table; table = next_weak(table)) {
        for (size_t index = 0; index < table_node_count(table); index++) {
            TableNode *node = &table->nodes[index];
            Value key = node_key(node);
            if (value_is_nil(&node->value) || is_unreached(collector, &key)) {
                clear(global, table, &node->value);
                mark_drop_key(global, table, node);
            }
        }
    }
    collector->weak_tables = NULL;
}

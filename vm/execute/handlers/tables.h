/* Handlers that read, write and make tables.
 *
 * One that uses a constant name remembers the node where it last found it. Tables built in the same
 * way have the same layout, so the guess is nearly always right, and checking it needs no hash.
 */
#ifndef MOONSTEP_EXECUTE_HANDLERS_TABLES_H
#define MOONSTEP_EXECUTE_HANDLERS_TABLES_H

#include "execute/handlers/machine.h"
#include "execute/lookup.h"
#include "memory/collector.h"
#include "object/metatable.h"
#include "object/table_size.h"

ALWAYS_INLINE TableNode *predicted_node(const Table *table, const Operation *operation) {
    return &table->nodes[operation->node & table->node_mask];
}

ALWAYS_INLINE bool prediction_holds(const TableNode *node, const Operation *operation) {
    return node_has_name(node, operation->constant.string) && LIKELY(!value_is_nil(&node->value));
}

/* `found` is NULL when a function must be called, or an error raised. */
ALWAYS_INLINE bool deliver(Machine *machine, const Value *found) {
    if (UNLIKELY(!found)) {
        return false;
    }
    value_copy(register_a(machine), found);
    return advance(machine, 1);
}

ALWAYS_INLINE bool get_name(Machine *machine, const Value *object) {
    if (LIKELY(object->tag == TAG_TABLE)) {
        const TableNode *node = predicted_node(object->as.table, machine->pc);
        if (LIKELY(prediction_holds(node, machine->pc))) {
            value_copy(register_a(machine), &node->value);
            return advance(machine, 1);
        }
    }
    return deliver(machine, lookup_name(machine->global, object, machine->pc));
}

HANDLER(get_global) {
    return get_name(machine, running_closure(machine)->upvalues[machine->pc->b]->location);
}

HANDLER(get_field) {
    return get_name(machine, register_b(machine));
}

/* A method is usually missing from its object, and predicted in the `__index` of its metatable. */
HANDLER(get_method) {
    const Value *object = register_b(machine);
    const Table *metatable = NULL;
    if (LIKELY(object->tag == TAG_TABLE)) {
        const Table *table = object->as.table;
        metatable = table_find_name(table, machine->pc->constant.string) ? NULL : table->metatable;
    } else {
        metatable = value_metatable(machine->global, object);
    }
    value_copy(register_a(machine) + 1, object);
    if (LIKELY(metatable)) {
        const Value *class =
            table_find_name(metatable, machine->global->metamethod_names[METAMETHOD_INDEX]);
        if (LIKELY(class && class->tag == TAG_TABLE)) {
            return get_name(machine, class);
        }
    }
    return get_name(machine, object);
}

ALWAYS_INLINE bool get_element(Machine *machine, const Value *object, const Value *key) {
    if (LIKELY(object->tag == TAG_TABLE)) {
        Table *table = object->as.table;
        if (LIKELY(key->tag == TAG_INTEGER) &&
            LIKELY(table_reach_for(machine->global, table, key->as.integer))) {
            const Value *slot = &table->array[key->as.integer - 1];
            if (LIKELY(!value_is_nil(slot))) {
                value_copy(register_a(machine), slot);
                return advance(machine, 1);
            }
        }
    }
    return deliver(machine, lookup_key(machine->global, object, key->as, key->tag));
}

HANDLER(get_index) {
    return get_element(machine, register_b(machine),
                       &(Value){machine->pc->constant, .tag = TAG_INTEGER});
}

HANDLER(get_table) {
    return get_element(machine, register_b(machine), register_c(machine));
}

/* Whether a store to a slot that exists is sure to need no `__newindex`. */
ALWAYS_INLINE bool prepare_slot(Table *table, const Value *slot) {
    if (value_is_nil(slot)) {
        const Table *metatable = table->metatable;
        if (metatable && UNLIKELY(!(metatable->absent_metamethods & 1 << METAMETHOD_NEW_INDEX))) {
            return false;
        }
        table->absent_metamethods = 0;
    }
    return true;
}

ALWAYS_INLINE bool set_slowly(Machine *machine, Table *table, const Value *key,
                              const Value *value) {
    machine_publish_frame(machine);
    if (UNLIKELY(
            !lookup_and_store(machine->thread, table, key->as, key->tag, value->as, value->tag))) {
        return false;
    }
    machine_poll(machine, machine->pc);
    return advance(machine, 1);
}

ALWAYS_INLINE bool set_name(Machine *machine, const Value *object, const Value *value) {
    if (UNLIKELY(object->tag != TAG_TABLE)) {
        return false;
    }
    Table *table = object->as.table;
    Operation *operation = machine->pc;
    TableNode *node = predicted_node(table, operation);
    if (UNLIKELY(!node_has_name(node, operation->constant.string))) {
        node = lookup_node(table, operation);
    }
    if (LIKELY(node && prepare_slot(table, &node->value))) {
        return store_and_advance(machine, &table->header, &node->value, value);
    }
    return set_slowly(machine, table, &(Value){operation->constant, .tag = TAG_SHORT_STRING},
                      value);
}

ALWAYS_INLINE const Value *constant_b(const Machine *machine) {
    return (Value *)((char *)running_closure(machine)->prototype->constants + machine->pc->b);
}

ALWAYS_INLINE const Value *upvalue_a(const Machine *machine) {
    return running_closure(machine)->upvalues[machine->pc->a]->location;
}

HANDLER(set_global) {
    return set_name(machine, upvalue_a(machine), register_b(machine));
}

HANDLER(set_global_constant) {
    return set_name(machine, upvalue_a(machine), constant_b(machine));
}

HANDLER(set_field) {
    return set_name(machine, register_a(machine), register_b(machine));
}

HANDLER(set_field_constant) {
    return set_name(machine, register_a(machine), constant_b(machine));
}

ALWAYS_INLINE bool set_element(Machine *machine, const Value *key, const Value *value) {
    const Value *object = register_a(machine);
    if (UNLIKELY(object->tag != TAG_TABLE)) {
        return false;
    }
    Table *table = object->as.table;
    if (LIKELY(key->tag == TAG_INTEGER &&
               table_reach_for(machine->global, table, key->as.integer) &&
               prepare_slot(table, &table->array[key->as.integer - 1]))) {
        return store_and_advance(machine, &table->header, &table->array[key->as.integer - 1],
                                 value);
    }
    return set_slowly(machine, table, key, value);
}

ALWAYS_INLINE Value stored_constant(const Machine *machine) {
    return (Value){machine->pc->constant, .tag = (uint8_t)machine->pc->c};
}

HANDLER(set_index) {
    Value key = value_of_integer(machine->pc->b);
    return set_element(machine, &key, register_c(machine));
}

HANDLER(set_index_constant) {
    Value key = value_of_integer(machine->pc->b);
    Value value = stored_constant(machine);
    return set_element(machine, &key, &value);
}

HANDLER(set_table) {
    return set_element(machine, register_b(machine), register_c(machine));
}

HANDLER(set_table_constant) {
    Value value = stored_constant(machine);
    return set_element(machine, register_b(machine), &value);
}

HANDLER(new_table) {
    if (UNLIKELY(collector_is_due(machine->global))) {
        return false;
    }
    machine_publish(machine, register_a(machine) + 1);
    table_new(machine->thread, register_a(machine), machine->pc->b, 0);
    return advance(machine, 2);
}

HANDLER(new_record) {
    if (UNLIKELY(collector_is_due(machine->global) || !machine->pc->shape)) {
        return false;
    }
    machine_publish(machine, register_a(machine) + 1);
    table_new_shaped(machine->thread, register_a(machine), machine->pc->b, machine->pc->shape);
    return advance(machine, 2);
}

HANDLER(set_list) {
    const Value *target = register_a(machine);
    Table *table = target->as.table;
    size_t count = machine->pc->b;
    size_t start = machine->pc->c;
    if (UNLIKELY(count == 0 || start + count > table->array_size ||
                 !store_is_always_plain(&table->header))) {
        return false;
    }
    Value *slots = table->array + start;
    for (size_t index = 0; index < count; index++) {
        value_copy(&slots[index], &target[index + 1]);
    }
    return advance(machine, 1);
}

HANDLER(length) {
    const Value *object = register_b(machine);
    lua_Unsigned length;
    if (LIKELY(object->tag == TAG_TABLE)) {
        const Table *metatable = object->as.table->metatable;
        if (metatable && UNLIKELY(!(metatable->absent_metamethods & 1 << METAMETHOD_LENGTH))) {
            return false;
        }
        length = table_length(machine->global, object->as.table);
    } else if (value_is_string(object)) {
        length = object->as.string->length;
    } else {
        return false;
    }
    value_set_integer(register_a(machine), (lua_Integer)length);
    return advance(machine, 1);
}

#endif

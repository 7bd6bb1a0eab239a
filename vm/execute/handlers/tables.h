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
    return LIKELY(found) && produce(machine, found, 1);
}

ALWAYS_INLINE bool get_predicted(Machine *machine, const Table *table) {
    const TableNode *node = predicted_node(table, machine->pc);
    return LIKELY(prediction_holds(node, machine->pc)) && produce(machine, &node->value, 1);
}

/* `object` is the value in `slot`. */
ALWAYS_INLINE bool get_name(Machine *machine, Value object, const Value *slot) {
    if (LIKELY(object.tag == TAG_TABLE) && LIKELY(get_predicted(machine, object.as.table))) {
        return true;
    }
    return !machine->is_fused && deliver(machine, lookup_name(machine->global, slot, machine->pc));
}

ALWAYS_INLINE bool get_name_in(Machine *machine, const Value *slot) {
    return get_name(machine, value_of(slot), slot);
}

HANDLER(get_global) {
    return get_name_in(machine, running_closure(machine)->upvalues[machine->pc->b]->location);
}

HANDLER(get_field) {
    return get_name(machine, operand(machine, FROM_B), register_b(machine));
}

/* A method is usually missing from its object, and predicted in the `__index` of its metatable. */
HANDLER(get_method) {
    Value object = operand(machine, FROM_B);
    const Global *global = machine->global;
    const Table *metatable = NULL;
    value_copy(register_a(machine) + 1, &object);
    if (LIKELY(object.tag == TAG_TABLE)) {
        const Value *own = table_find_name(object.as.table, machine->pc->constant.string);
        if (UNLIKELY(own) && !value_is_nil(own)) {
            return produce(machine, own, 1);
        }
        metatable = object.as.table->metatable;
    } else if (value_is_string(&object)) {
        metatable = global->type_metatables[LUA_TSTRING];
    } else if (!machine->is_fused) {
        metatable = value_metatable(global, &object);
    }
    if (LIKELY(metatable)) {
        const Value *class = table_find_name(metatable, global->metamethod_names[METAMETHOD_INDEX]);
        if (LIKELY(class && class->tag == TAG_TABLE)) {
            return get_name_in(machine, class);
        }
    }
    return !machine->is_fused &&
           deliver(machine, lookup_name(global, register_b(machine), machine->pc));
}

/* The slot of a key, or NULL. A fusion looks in the array part alone, and only a call can look for
 * a key that is neither an integer nor a name. `*is_known` says whether the answer holds. */
ALWAYS_INLINE Value *find_element(const Machine *machine, Table *table, Value key, bool *is_known) {
    *is_known = true;
    if (LIKELY(key.tag == TAG_INTEGER) &&
        LIKELY(table_reach_for(machine->global, table, key.as.integer))) {
        Value *slot = &table->array[key.as.integer - 1];
        ASSUME(slot);
        return slot;
    }
    *is_known = !machine->is_fused && (key.tag == TAG_INTEGER || key.tag == TAG_SHORT_STRING);
    if (!*is_known) {
        return NULL;
    }
    return key.tag == TAG_INTEGER ? table_find_integer_node(table, key.as.integer)
                                  : table_find_name(table, key.as.string);
}

ALWAYS_INLINE bool get_element(Machine *machine, Source key_source) {
    Value object = operand(machine, FROM_B);
    Value key = operand(machine, key_source);
    if (LIKELY(object.tag == TAG_TABLE)) {
        bool is_known;
        const Value *slot = find_element(machine, object.as.table, key, &is_known);
        if (LIKELY(slot) && LIKELY(!value_is_nil(slot))) {
            return produce(machine, slot, 1);
        }
        if (!machine->is_fused && is_known && !object.as.table->metatable) {
            return produce(machine, &table_absent, 1);
        }
    }
    return !machine->is_fused &&
           deliver(machine, lookup_key(machine->global, register_b(machine), key.as, key.tag));
}

HANDLER(get_index) {
    return get_element(machine, FROM_INTEGER);
}

HANDLER(get_table) {
    return get_element(machine, FROM_C);
}

/* Whether a store to a slot that exists is sure to need no `__newindex`. */
ALWAYS_INLINE bool accepts_store(const Table *table, const Value *slot) {
    const Table *metatable = table->metatable;
    return !metatable || !value_is_nil(slot) ||
           LIKELY(metatable->absent_metamethods & 1 << METAMETHOD_NEW_INDEX);
}

/* `slot` is the key's, or NULL if that has not been found. */
ALWAYS_INLINE bool set_slot(Machine *machine, Table *table, Value *slot, Value key, Value value) {
    if (LIKELY(slot) && LIKELY(accepts_store(table, slot))) {
        if (key.tag != TAG_INTEGER) {
            table->absent_metamethods = 0;
        }
        return store_and_advance(machine, &table->header, slot, value);
    }
    if (machine->is_fused) {
        return false;
    }
    machine_publish_frame(machine);
    if (UNLIKELY(!lookup_and_store(machine->thread, table, key.as, key.tag, value.as, value.tag))) {
        return false;
    }
    machine_poll(machine, machine->pc);
    return advance(machine, 1);
}

ALWAYS_INLINE bool set_name(Machine *machine, Value object, Value value) {
    if (UNLIKELY(object.tag != TAG_TABLE)) {
        return false;
    }
    Operation *operation = machine->pc;
    Value key = {operation->constant, .tag = TAG_SHORT_STRING};
    TableNode *node = predicted_node(object.as.table, operation);
    ASSUME(node);
    if (UNLIKELY(!node_has_name(node, key.as.string))) {
        node = machine->is_fused ? NULL : lookup_node(object.as.table, operation);
    }
    return set_slot(machine, object.as.table, (Value *)node, key, value);
}

ALWAYS_INLINE Value constant_b(const Machine *machine) {
    return value_of(
        (Value *)((char *)running_closure(machine)->prototype->constants + machine->pc->b));
}

ALWAYS_INLINE Value upvalue_a(const Machine *machine) {
    return value_of(running_closure(machine)->upvalues[machine->pc->a]->location);
}

HANDLER(set_global) {
    return set_name(machine, upvalue_a(machine), operand(machine, FROM_B));
}

HANDLER(set_global_constant) {
    return set_name(machine, upvalue_a(machine), constant_b(machine));
}

HANDLER(set_field) {
    return set_name(machine, operand(machine, FROM_A), operand(machine, FROM_B));
}

HANDLER(set_field_constant) {
    return set_name(machine, operand(machine, FROM_A), constant_b(machine));
}

ALWAYS_INLINE bool set_element(Machine *machine, Value key, Value value) {
    Value object = operand(machine, FROM_A);
    if (UNLIKELY(object.tag != TAG_TABLE)) {
        return false;
    }
    bool is_known;
    Value *slot = find_element(machine, object.as.table, key, &is_known);
    return set_slot(machine, object.as.table, slot, key, value);
}

ALWAYS_INLINE Value stored_constant(const Machine *machine) {
    return (Value){machine->pc->constant, .tag = (uint8_t)machine->pc->c};
}

HANDLER(set_index) {
    return set_element(machine, value_of_integer(machine->pc->b), operand(machine, FROM_C));
}

HANDLER(set_index_constant) {
    return set_element(machine, value_of_integer(machine->pc->b), stored_constant(machine));
}

HANDLER(set_table) {
    return set_element(machine, operand(machine, FROM_B), operand(machine, FROM_C));
}

HANDLER(set_table_constant) {
    return set_element(machine, operand(machine, FROM_B), stored_constant(machine));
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
    Table *table =
        table_new_shaped(machine->thread, register_a(machine), machine->pc->b, machine->pc->shape);
    return produce(machine, &(Value){.as.table = table, .tag = TAG_TABLE}, 2);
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
    Value object = operand(machine, FROM_B);
    lua_Unsigned length;
    if (LIKELY(object.tag == TAG_TABLE)) {
        const Table *metatable = object.as.table->metatable;
        if (metatable && UNLIKELY(!(metatable->absent_metamethods & 1 << METAMETHOD_LENGTH))) {
            return false;
        }
        length = table_length(machine->global, object.as.table);
    } else if (value_is_string(&object)) {
        length = object.as.string->length;
    } else {
        return false;
    }
    return produce_integer(machine, (lua_Integer)length, 1);
}

#endif

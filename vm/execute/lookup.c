#include "execute/lookup.h"

#include "execute/operator.h"
#include "object/metatable.h"

ALWAYS_INLINE TableNode *find_and_predict(const Table *table, Operation *operation) {
    TableNode *node = (TableNode *)table_find_name(table, operation->constant.string);
    if (node) {
        operation->node = (uint16_t)(node - table->nodes);
    }
    return node;
}

TableNode *lookup_node(const Table *table, Operation *operation) {
    return find_and_predict(table, operation);
}

/* Looks for the operation's name if there is one, and otherwise for `key`. */
ALWAYS_INLINE const Value *follow_chain(const Global *global, const Value *object,
                                        Operation *operation, const Value *key) {
    for (int step = 0; step < METAMETHOD_CHAIN_LIMIT; step++) {
        if (LIKELY(object->tag == TAG_TABLE)) {
            Table *table = object->as.table;
            const Value *slot = operation ? (Value *)find_and_predict(table, operation)
                                          : table_access(global, table, key);
            if (slot && !value_is_nil(slot)) {
                return slot;
            }
            object = metatable_find(global, table->metatable, METAMETHOD_INDEX);
            if (!object) {
                return &table_absent;
            }
        } else if (value_is_function(object) ||
                   !(object = value_metamethod(global, object, METAMETHOD_INDEX))) {
            break;
        }
    }
    return NULL;
}

__attribute__((nonnull)) const Value *lookup_name(const Global *global, const Value *object,
                                                  Operation *operation) {
    return follow_chain(global, object, operation, NULL);
}

const Value *lookup_key(const Global *global, const Value *object, Payload key, Tag key_tag) {
    return follow_chain(global, object, NULL, &(Value){key, .tag = key_tag});
}

bool lookup_and_store(lua_State *thread, Table *table, Payload key, Tag key_tag, Payload value,
                      Tag value_tag) {
    Value whole_key = {key, .tag = key_tag};
    Value *slot = table_access(thread->global, table, &whole_key);
    if ((!slot || value_is_nil(slot)) &&
        metatable_find(thread->global, table->metatable, METAMETHOD_NEW_INDEX)) {
        return false;
    }
    table_set_found(thread, table, slot, &whole_key, &(Value){value, .tag = value_tag});
    return true;
}

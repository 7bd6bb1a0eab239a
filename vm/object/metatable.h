/* Finding metatables and metamethods. A missing one is NULL. */
#ifndef MOONSTEP_OBJECT_METATABLE_H
#define MOONSTEP_OBJECT_METATABLE_H

#include "object/table.h"
#include "object/userdata.h"

/* `metatable` may be NULL. */
ALWAYS_INLINE const Value *metatable_find(const Global *global, Table *metatable,
                                          Metamethod method) {
    unsigned bit = method < METAMETHOD_ADD ? 1U << method : 0;
    if (!metatable || (metatable->absent_metamethods & bit)) {
        return NULL;
    }
    const Value *slot = table_find_name(metatable, global->metamethod_names[method]);
    if (slot && !value_is_nil(slot)) {
        return slot;
    }
    /* Travel through the history changes fields, and would leave the bit wrong. */
    metatable->absent_metamethods |= global->journal.recording ? 0 : bit;
    return NULL;
}

ALWAYS_INLINE Table *value_metatable(const Global *global, const Value *value) {
    if (value->tag == TAG_TABLE) {
        return value->as.table->metatable;
    }
    if (value->tag == TAG_USERDATA) {
        return value->as.userdata->metatable;
    }
    return global->type_metatables[value_type(value)];
}

ALWAYS_INLINE const Value *value_metamethod(const Global *global, const Value *value,
                                            Metamethod method) {
    return metatable_find(global, value_metatable(global, value), method);
}

/* Also registers the object's finalizer, which allocates. */
void value_set_metatable(lua_State *thread, const Value *value, Table *metatable);

/* For messages: the `__name` of a table or userdata, or else the name of the type. */
const char *value_type_name(const Global *global, const Value *value);

#endif

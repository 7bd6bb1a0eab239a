#include "object/metatable.h"

#include "history/journal.h"
#include "memory/finalizer.h"

void value_set_metatable(lua_State *thread, const Value *value, Table *metatable) {
    Global *global = thread->global;
    bool is_shared = value->tag != TAG_TABLE && value->tag != TAG_USERDATA;
    bool is_recorded =
        journal_admits(thread, is_shared ? &global->main_thread->header : value->as.object);
    if (is_shared) {
        Table **shared = &global->type_metatables[value_type(value)];
        if (is_recorded) {
            journal_save_bytes(global, shared, sizeof(Table *));
        }
        *shared = metatable;
        return;
    }
    if (UNLIKELY(metatable_find(global, metatable, METAMETHOD_COLLECT))) {
        finalizer_register(thread, value->as.object);
    }
    Table **field =
        value->tag == TAG_TABLE ? &value->as.table->metatable : &value->as.userdata->metatable;
    store_reference(thread, value->as.object, field, metatable);
}

const char *value_type_name(const Global *global, const Value *value) {
    if (value->tag == TAG_TABLE || value->tag == TAG_USERDATA) {
        const Value *name = value_metamethod(global, value, METAMETHOD_NAME);
        if (name && value_is_string(name)) {
            return name->as.string->bytes;
        }
    }
    return global->type_names[value_type(value)]->bytes;
}

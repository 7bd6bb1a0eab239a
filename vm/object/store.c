#include "object/store.h"

#include <string.h>

#include "memory/collector.h"

void store_with_care(lua_State *thread, Object *owner, Value *slot, const Value *value) {
    if ((owner->marks & MARK_BLACK) && value_is_white(value)) {
        collector_rescan(thread->global, owner);
    }
    value_copy(slot, value);
}

void store_reference(lua_State *thread, Object *owner, void *field, void *target) {
    if ((owner->marks & MARK_BLACK) && target && object_is_white(target)) {
        collector_rescan(thread->global, owner);
    }
    memcpy(field, &target, sizeof target);
}

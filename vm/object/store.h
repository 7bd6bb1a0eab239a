/* The one way to change what a table, upvalue, C closure or userdata refers to.
 *
 * The collector's barrier and the debugger's watches both depend on marks of the owner. So a single
 * test shows that a store needs neither.
 */
#ifndef MOONSTEP_OBJECT_STORE_H
#define MOONSTEP_OBJECT_STORE_H

#include "object/state.h"

/* Whether a store needs only the copy: for every value here, and for one value below. */
ALWAYS_INLINE bool store_is_always_plain(const Object *owner) {
    return !(owner->marks & (MARK_BLACK | MARK_OBSERVED));
}

ALWAYS_INLINE bool store_is_plain(const Object *owner, const Value *value) {
    return LIKELY(store_is_always_plain(owner)) ||
           (!(owner->marks & MARK_OBSERVED) && !value_is_white(value));
}

void store_with_barrier(lua_State *thread, Object *owner, Value *slot, Payload value, Tag tag);

ALWAYS_INLINE void store_value(lua_State *thread, Object *owner, Value *slot, const Value *value) {
    if (LIKELY(store_is_plain(owner, value))) {
        value_copy(slot, value);
    } else {
        store_with_barrier(thread, owner, slot, value->as, value->tag);
    }
}

/* For the references that are not values: a metatable, or a closure's upvalue. `field` is the
 * address of the pointer, and `target` may be NULL. */
void store_reference(lua_State *thread, Object *owner, void *field, void *target);

#endif

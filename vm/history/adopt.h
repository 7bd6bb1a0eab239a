/* Objects that a debugger made become the program's once the program can reach them. From then on
 * their changes are recorded, and the past cannot change them. */
#ifndef MOONSTEP_HISTORY_ADOPT_H
#define MOONSTEP_HISTORY_ADOPT_H

#include "object/value.h"

/* Adopts the debugger's objects that `owner` leads to. Each of those is adopted only once. */
void adopt_referents(const Object *owner);

ALWAYS_INLINE bool object_is_adoptable(const Object *object) {
    return (object->marks & (MARK_PRIVATE | MARK_EXEMPT)) == MARK_PRIVATE &&
           (object->tag == TAG_TABLE || object->tag == TAG_LUA_CLOSURE ||
            object->tag == TAG_UPVALUE);
}

/* For an object that is being stored in the program. */
ALWAYS_INLINE void adopt_object(Object *object) {
    if (UNLIKELY(object_is_adoptable(object))) {
        object->marks &= ~MARK_PRIVATE;
        adopt_referents(object);
    }
}

ALWAYS_INLINE void adopt_value(const Value *value) {
    if (value_is_collectable(value)) {
        adopt_object(value->as.object);
    }
}

#endif

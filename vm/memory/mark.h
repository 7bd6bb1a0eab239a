/* Finds the objects that the program can still reach. */
#ifndef MOONSTEP_MEMORY_MARK_H
#define MOONSTEP_MEMORY_MARK_H

#include "history/journal.h"
#include "object/state.h"
#include "object/table.h"

/* Makes a white object gray. A string has nothing to scan, so it goes straight to black. */
void mark_white_object(Collector *collector, Object *object);

/* `object` may be NULL. */
ALWAYS_INLINE void mark_object(Collector *collector, void *object) {
    if (object && object_is_white(object)) {
        mark_white_object(collector, object);
    }
}

ALWAYS_INLINE void mark_value(Collector *collector, const Value *value) {
    if (value_is_white(value)) {
        mark_white_object(collector, value->as.object);
    }
}

ALWAYS_INLINE void object_push_gray(Object **list, Object *object) {
    assert(object->tag >= TAG_TABLE);
    object->marks &= ~MARK_COLOR;
    *object_gray_link(object) = *list;
    *list = object;
}

/* Lets the key of a removed entry be collected. */
ALWAYS_INLINE void mark_drop_key(Global *global, const Table *table, TableNode *node) {
    assert(value_is_nil(&node->value));
    if (node->value.key_tag >= TAG_SHORT_STRING) {
        if (journal_covers(global, &table->header)) {
            journal_save_bytes(global, &node->value.key_tag, sizeof node->value.key_tag);
        }
        node->value.key_tag = TAG_DEAD_KEY;
    }
}

void mark_roots(Global *global);

/* Scans about `budget` bytes of gray objects, and says whether none is left. */
bool mark_some(Global *global, size_t budget);

/* Completes the marking in one go, with `running` as a further root. Afterwards weak tables are
 * cleared, the finalizers of unreachable objects are pending, and what is still white is dead. */
void mark_finish(Global *global, lua_State *running);

#endif

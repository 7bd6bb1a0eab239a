#include "object/store.h"

#include <string.h>

#include "history/adopt.h"
#include "history/record.h"
#include "history/watch.h"
#include "memory/collector.h"

void store_with_barrier(lua_State *thread, Object *owner, Value *slot, Payload value, Tag tag) {
    assert(owner->tag >= TAG_TABLE && tag != TAG_DEAD_KEY);
    Value whole = {value, .tag = tag};
    Global *global = thread->global;
    if (journal_admits(thread, owner)) {
        adopt_value(&whole);
        record_writer(thread, thread->frame);
        if (owner->tag == TAG_UPVALUE) { /* Its slot may be in a stack, which moves. */
            journal_append(global, entry_head(ENTRY_UPVALUE, slot->tag, (uintptr_t)owner),
                           slot->as);
        } else {
            journal_save_value(global, slot);
        }
    }
    if (UNLIKELY(global->watches)) {
        watch_on_store(global, owner, slot);
    }
    if ((owner->marks & MARK_BLACK) && value_is_white(&whole)) {
        collector_rescan(global, owner);
    }
    value_copy(slot, &whole);
}

void store_reference(lua_State *thread, Object *owner, void *field, void *target) {
    if (journal_admits(thread, owner)) {
        journal_save_bytes(thread->global, field, sizeof target);
        if (target) {
            adopt_object(target);
        }
    }
    if ((owner->marks & MARK_BLACK) && target && object_is_white(target)) {
        collector_rescan(thread->global, owner);
    }
    memcpy(field, &target, sizeof target);
}

/* Writing the history, and keeping it within its limit.
 *
 * The collector never scans the journal. Instead the sweep leaves a dead object in place as a
 * ghost, stamped with the current era, until every chunk of that era has been dropped. So recording
 * delays no finalizer and keeps no weak reference alive.
 */
#ifndef MOONSTEP_HISTORY_JOURNAL_H
#define MOONSTEP_HISTORY_JOURNAL_H

#include "object/state.h"

/* False if there is no memory for it. */
bool journal_open(Global *global, size_t byte_limit);
void journal_close(Global *global);

/* Drops everything that has been recorded. Recording continues. If that is to make room for
 * `wanted_bytes`, it keeps half as much from now on. Otherwise pass SIZE_MAX. */
void journal_forget(Global *global, size_t wanted_bytes);

Entry *journal_extend(Global *global);

ALWAYS_INLINE uint64_t entry_head(EntryKind kind, unsigned tag, uint64_t place) {
    assert(tag <= UINT8_MAX && place >> 48 == 0);
    return kind | (uint64_t)tag << 8 | place << 16;
}

ALWAYS_INLINE uint64_t entry_place(const Entry *entry) {
    return entry->head >> 16;
}

ALWAYS_INLINE void *entry_address(const Entry *entry) {
    return (Payload){.integer = (int64_t)entry_place(entry)}.pointer;
}

ALWAYS_INLINE uint8_t entry_tag(const Entry *entry) {
    return (uint8_t)(entry->head >> 8);
}

ALWAYS_INLINE EntryKind entry_kind(const Entry *entry) {
    return (uint8_t)entry->head;
}

ALWAYS_INLINE bool entry_is_moment(const Entry *entry) {
    return entry_kind(entry) == ENTRY_MOMENT && entry_tag(entry) != MOMENT_HIDDEN;
}

ALWAYS_INLINE bool journal_has_room(const Global *global, int count) {
    return LIKELY((uintptr_t)global->journal.cursor + (size_t)count * sizeof(Entry) <=
                  (uintptr_t)global->journal.limit);
}

/* Room for `count` entries in a row. Moving the journal's cursor past those written adds them. */
ALWAYS_INLINE Entry *journal_reserve(Global *global, int count) {
    assert(global->journal.recording && !global->journal.past_thread);
    return journal_has_room(global, count) ? global->journal.cursor : journal_extend(global);
}

ALWAYS_INLINE void journal_append(Global *global, uint64_t head, Payload content) {
    Entry *entry = journal_reserve(global, 1);
    *entry = (Entry){head, content};
    global->journal.cursor = entry + 1;
}

/* Whether changes to the object go in the journal. */
ALWAYS_INLINE bool journal_covers(const Global *global, const Object *object) {
    return UNLIKELY(global->journal.recording) && !(object->marks & (MARK_PRIVATE | MARK_EXEMPT));
}

NORETURN void journal_refuse_change(lua_State *thread);

/* Whether the object is in the past, where nothing may change it. */
ALWAYS_INLINE bool journal_freezes(const Global *global, const Object *object) {
    return journal_covers(global, object) && global->journal.past_thread;
}

/* Whether the thread is in the past, and not inside a debugger's protected call. It may hold
 * values that are pushed on it, and can neither run code nor handle an error. */
ALWAYS_INLINE bool journal_freezes_thread(const lua_State *thread) {
    return UNLIKELY(thread->global->journal.past_thread) && !thread->rewind.in_debugger_call &&
           journal_covers(thread->global, &thread->header);
}

/* The same as journal_covers for a change that `thread` is about to make, and an error if the
 * object is frozen. The program takes over a debugger's object by changing it. */
ALWAYS_INLINE bool journal_admits(lua_State *thread, Object *object) {
    const Global *global = thread->global;
    if (LIKELY(!global->journal.recording && !global->journal.is_sealed)) {
        return false;
    }
    if (UNLIKELY(global->journal.is_sealed) && (object->marks & MARK_OBSERVED)) {
        journal_refuse_change(thread);
    }
    if (UNLIKELY(object->marks & MARK_PRIVATE) && !global->probe.busy) {
        object->marks &= ~MARK_PRIVATE;
    }
    if (UNLIKELY(journal_freezes(global, object))) {
        journal_refuse_change(thread);
    }
    return journal_covers(global, object);
}

/* Call these before the change. */
void journal_save_bytes(Global *global, void *address, size_t size);

ALWAYS_INLINE void journal_save_value(Global *global, Value *slot) {
    journal_append(global, entry_head(ENTRY_VALUE, slot->tag, (uintptr_t)slot), slot->as);
}

/* Takes over a block that the present no longer uses. */
void journal_keep_block(Global *global, void *block, size_t size);

/* A ghost refers only to ghosts that died no earlier. A sweep uses one pair of eras throughout, and
 * only a sweep of the whole heap frees ghosts, so none is left pointing at one that is freed. */
void journal_begin_sweep(Global *global, bool whole_heap);

/* Says whether a dead object of `size` bytes must stay, as a ghost. */
bool journal_keeps_ghost(Global *global, Object *object, size_t size);

#endif

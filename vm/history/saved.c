/* Moves a rebuilt state through the history that its snapshot holds. As in the journal, each change
 * is swapped with its place, in either direction. */
#include "debug/frozen.h"
#include "execute/stack.h"
#include "history/travel.h"
#include "history/watch.h"
#include "object/closure.h"
#include "object/table_size.h"

enum {
    LONGEST_RESUMER_CHAIN = 1000,
    SPARSE_SLACK = 64,
};

static const Value *item_of(const Table *table, lua_Integer number) {
    Value key = value_of_integer(number);
    return table_get(table, &key);
}

/* A part of the change at a position, counted from 0. */
static const Value *part_of(const Journal *journal, long position, int part) {
    return item_of(journal->saved, (lua_Integer)position * FROZEN_CHANGE_SIZE + part);
}

static FrozenChange kind_of(const Journal *journal, long position) {
    const Value *kind = part_of(journal, position, FROZEN_KIND);
    return value_is_nil(kind) ? FROZEN_MOMENT : (FrozenChange)kind->as.integer;
}

static void set_part(lua_State *thread, long position, int part, Value value) {
    Value key = value_of_integer((lua_Integer)position * FROZEN_CHANGE_SIZE + part);
    table_set(thread, thread->global->journal.saved, &key, &value);
}

/* Before any field is swapped. */
static void keep_length(lua_State *thread, long position) {
    Table *table = part_of(&thread->global->journal, position, FROZEN_TARGET)->as.table;
    set_part(thread, position, FROZEN_KEY,
             value_of_integer((lua_Integer)table_length(thread->global, table)));
}

/* Among holes, `#` finds the border at which its search starts. */
static void swap_length(lua_State *thread, long position) {
    const Journal *journal = &thread->global->journal;
    Table *table = part_of(journal, position, FROZEN_TARGET)->as.table;
    lua_Unsigned length = (lua_Unsigned)part_of(journal, position, FROZEN_VALUE)->as.integer;
    set_part(thread, position, FROZEN_VALUE, *part_of(journal, position, FROZEN_KEY));
    if (length == table_length(thread->global, table) ||
        length > table->array_size + 4 * table_node_count(table) + SPARSE_SLACK) {
        return;
    }
    if (length >= table->array_size) {
        table_grow_array(thread, table, length + 1);
    }
    table->reach = length > 0 ? (uint32_t)length : 1;
}

static void swap_change(lua_State *thread, long position) {
    Journal *journal = &thread->global->journal;
    FrozenChange kind = kind_of(journal, position);
    Value target = *part_of(journal, position, FROZEN_TARGET);
    Value key = *part_of(journal, position, FROZEN_KEY);
    Value value = *part_of(journal, position, FROZEN_VALUE);
    Value other;
    if (kind == FROZEN_FIELD) {
        other = *table_get(target.as.table, &key);
        table_set(thread, target.as.table, &key, &value);
    } else if (kind == FROZEN_METATABLE) {
        Table *table = target.as.table;
        other = table->metatable ? value_of_object(table->metatable) : table_absent;
        store_reference(thread, &table->header, (void *)&table->metatable,
                        value_is_nil(&value) ? NULL : value.as.table);
    } else if (kind == FROZEN_UPVALUE) {
        Upvalue *upvalue = target.as.lua_closure->upvalues[key.as.integer - 1];
        other = *upvalue->location;
        store_value(thread, &upvalue->header, upvalue->location, &value);
    } else {
        return;
    }
    set_part(thread, position, FROZEN_VALUE, other);
}

/* Makes a coroutine agree with its description. */
static void restack(lua_State *thread, long position, ProbeTravel *travel) {
    const Journal *journal = &thread->global->journal;
    lua_State *coroutine = part_of(journal, position, FROZEN_TARGET)->as.thread;
    const Table *stack = part_of(journal, position, FROZEN_KEY)->as.table;
    lua_Integer bounds = part_of(journal, position, FROZEN_VALUE)->as.integer;
    int ended = (int)(bounds >> FROZEN_ENDED_SHIFT);
    int kept = (int)(bounds - ((lua_Integer)ended << FROZEN_ENDED_SHIFT));
    int depth = (int)item_of(stack, FROZEN_DEPTH)->as.integer;
    while (thread_depth(coroutine) > kept || thread_depth(coroutine) > depth) {
        coroutine->frame--;
    }
    coroutine->frozen_depth = thread_depth(coroutine);
    coroutine->top = coroutine->frame->base;
    while (thread_depth(coroutine) < depth) {
        stack_push(thread, item_of(stack, thread_depth(coroutine) + 1));
        frozen_add_frame(thread, coroutine);
        thread->top--;
    }
    if (!value_is_false(item_of(stack, FROZEN_HAS_TOP))) {
        stack_push(coroutine, item_of(stack, FROZEN_TOP));
    }
    const Value *resumer = item_of(stack, FROZEN_RESUMER);
    coroutine->resumer = value_is_nil(resumer) ? NULL : resumer->as.thread;
    coroutine->status = (uint8_t)item_of(stack, FROZEN_STATUS)->as.integer;
    if (ended > 0 && coroutine == travel->coroutine && ended <= travel->depth) {
        travel->depth = ended - 1;
    }
    for (int passed = ended; passed > 0 && passed <= depth; passed++) {
        watch_pass_frame_end(coroutine, passed);
    }
}

/* Only a damaged file has a circle. */
static void end_resumer_chain(lua_State *coroutine) {
    const lua_State *waiting = coroutine;
    for (int count = 0; waiting && count < LONGEST_RESUMER_CHAIN; count++) {
        waiting = waiting->resumer;
    }
    coroutine->resumer = waiting ? NULL : coroutine->resumer;
}

/* Passes the changes that follow the moment at `start`, and gives where they end. */
static long swap_moment(lua_State *thread, long start, ProbeTravel *travel) {
    Journal *journal = &thread->global->journal;
    long end = start + 1;
    for (; kind_of(journal, end) != FROZEN_MOMENT; end++) {
        if (kind_of(journal, end) == FROZEN_LENGTH) {
            keep_length(thread, end);
        }
    }
    journal->is_sealed = false;
    for (long offset = 1; start + offset < end; offset++) {
        swap_change(thread, travel->forward ? end - offset : start + offset);
    }
    journal->is_sealed = true;
    for (long position = start + 1; position < end; position++) {
        if (kind_of(journal, position) == FROZEN_STACK) {
            restack(thread, position, travel);
        } else if (kind_of(journal, position) == FROZEN_LENGTH) {
            swap_length(thread, position);
        }
    }
    for (long position = start + 1; position < end; position++) {
        if (kind_of(journal, position) == FROZEN_STACK) {
            end_resumer_chain(part_of(journal, position, FROZEN_TARGET)->as.thread);
        }
    }
    return end;
}

static long moment_before(const Journal *journal, long position) {
    do {
        position--;
    } while (position >= 0 && kind_of(journal, position) != FROZEN_MOMENT);
    return position;
}

static unsigned step(lua_State *thread, ProbeTravel *travel) {
    Journal *journal = &thread->global->journal;
    long shown = journal->saved_position;
    if (travel->forward) {
        journal->saved_position = moment_before(journal, shown);
        swap_moment(thread, journal->saved_position, travel);
        shown = moment_before(journal, journal->saved_position);
    } else if (value_is_nil(part_of(journal, shown, FROZEN_KIND))) {
        return PROBE_HISTORY_END;
    } else {
        journal->saved_position = swap_moment(thread, shown, travel);
    }
    journal->moments_back += travel->forward ? -1 : 1;
    if (shown < 0) {
        journal->past_thread = NULL;
        return PROBE_HISTORY_END;
    }
    journal->past_thread = part_of(journal, shown, FROZEN_TARGET)->as.thread;
    bool is_line = !value_is_false(part_of(journal, shown, FROZEN_KEY));
    return is_line && travel_is_asked(travel, journal->past_thread) ? PROBE_LINE : 0;
}

unsigned travel_saved(lua_State *thread, ProbeTravel *travel) {
    Global *global = thread->global;
    unsigned events = travel->forward && !global->journal.past_thread ? PROBE_HISTORY_END : 0;
    while (!events) {
        events = step(thread, travel);
        if (global->watches && watch_poll_travelling(global, travel->forward)) {
            events |= PROBE_WATCH;
        }
    }
    return events;
}

void frozen_set_history(lua_State *thread) {
    thread->global->journal.saved = thread->top[-1].as.table;
}

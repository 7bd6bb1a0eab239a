/* Turns the journal, which knows only addresses, into changes to tables, upvalues and frames. */
#include "api/index.h"
#include "debug/message.h"
#include "execute/stack.h"
#include "history/record.h"
#include "history/travel.h"
#include "moonstep_snapshot.h"
#include "object/table.h"
#include "platform/memory.h"

/* A place that the entries of one moment change. */
typedef struct Touch {
    enum {
        TOUCH_ADDRESS,
        TOUCH_KEY, /* It had a value before they were undone. */
        TOUCH_UPVALUE,
        TOUCH_THREAD,
    } kind;
    void *owner;
    union {
        uintptr_t address;
        Value key;
        HistoryStack stack;
    };
} Touch;

/* The collector is held, so nothing needs to refer to these tables. All their keys are addresses.
 */
struct HistoryExport {
    lua_State *thread;
    const HistoryVisitor *visitor;
    long moments_left;
    /* For each word that the journal changes: its table, true if no change can describe it, or
     * false. For a followed coroutine and each open upvalue in it: that coroutine. */
    Table *owners;
    Table *scopes; /* An open upvalue's Local, or false until one that has been reopened has one. */
    Touch *touches;
    size_t count;
    size_t capacity;
};

static const Value *find(const Table *map, const void *address) {
    Value key = value_of_integer((lua_Integer)((uintptr_t)address / sizeof(Payload)));
    return table_get(map, &key);
}

static void put(const HistoryExport *work, Table *map, const void *address, Value value) {
    Value key = value_of_integer((lua_Integer)((uintptr_t)address / sizeof(Payload)));
    table_set(work->thread, map, &key, &value);
}

typedef struct Cursor {
    const JournalChunk *chunk;
    const Entry *entry;
} Cursor;

/* NULL at the start of the history. */
static const Entry *older_entry(const Journal *journal, Cursor *cursor) {
    if (cursor->entry == journal->first_moment) {
        return NULL;
    }
    while (cursor->entry == cursor->chunk->entries) {
        cursor->chunk = cursor->chunk->older;
        cursor->entry = cursor->chunk->end;
    }
    return --cursor->entry;
}

static bool has_address(const Entry *entry) {
    return entry_kind(entry) == ENTRY_VALUE || entry_kind(entry) == ENTRY_BYTES;
}

/* ---- Finding the owners of addresses ---- */

static void claim(const HistoryExport *work, const void *start, size_t size, size_t step,
                  Value owner) {
    for (size_t offset = 0; offset < size; offset += step) {
        if (!value_is_nil(find(work->owners, (const char *)start + offset))) {
            put(work, work->owners, (const char *)start + offset, owner);
        }
    }
}

static void claim_words(const HistoryExport *work, const void *start, size_t count, Value owner) {
    claim(work, start, count * sizeof(Payload), sizeof(Payload), owner);
}

static void claim_table(const HistoryExport *work, Table *table) {
    Value owner = value_of_object(table);
    claim_words(work, (void *)&table->array, 1, owner);
    claim_words(work, (void *)&table->metatable, 1, owner);
    claim(work, table->array, table->array_size * sizeof(Value), sizeof(Value), owner);
    claim(work, table->nodes, table_node_count(table) * sizeof(TableNode), sizeof(Payload), owner);
}

void history_export_follow(HistoryExport *work, int index) {
    Value value = *index_value(work->thread, index);
    if (value.tag == TAG_TABLE) {
        claim_table(work, value.as.table);
    } else if (value.tag == TAG_LUA_CLOSURE) {
        const LuaClosure *closure = value.as.lua_closure;
        claim_words(work, (const void *)closure->upvalues, closure->upvalue_count,
                    (Value){.tag = TAG_TRUE});
    } else if (value.tag == TAG_THREAD) {
        put(work, work->owners, value.as.thread, value);
        for (Upvalue *open = value.as.thread->open_upvalues; open; open = open->next_open) {
            put(work, work->owners, open, value);
        }
    }
}

static Table *new_map(lua_State *thread) {
    lua_newtable(thread);
    return (--thread->top)->as.table;
}

HistoryExport *history_export_begin(lua_State *thread, const HistoryVisitor *visitor,
                                    long moment_limit) {
    Global *global = thread->global;
    const Journal *journal = &global->journal;
    if (!journal->recording || !global->probe.busy || !travel_begin(global)) {
        return NULL;
    }
    HistoryExport *work = lua_newuserdatauv(thread, sizeof *work, 0);
    lua_pop(thread, 1);
    *work = (HistoryExport){thread, visitor, moment_limit, .owners = new_map(thread)};
    work->scopes = new_map(thread);
    Cursor cursor = {journal->chunk, journal->position};
    for (const Entry *entry; moment_limit > 0 && (entry = older_entry(journal, &cursor));) {
        moment_limit -= entry_is_moment(entry);
        if (has_address(entry)) {
            put(work, work->owners, entry_address(entry), (Value){.tag = TAG_FALSE});
        }
    }
    claim_words(work, (void *)global->type_metatables, LUA_NUMTYPES, (Value){.tag = TAG_TRUE});
    return work;
}

/* The entries of a table that lie at an address, as positions of table_next. */
typedef struct Positions {
    size_t first;
    size_t end;
} Positions;

static Positions find_positions(const Table *table, uintptr_t address) {
    size_t element = (address - (uintptr_t)table->array) / sizeof(Value);
    size_t node = (address - (uintptr_t)table->nodes) / sizeof(TableNode);
    if (address == (uintptr_t)&table->array) {
        return (Positions){0, table->array_size + table_node_count(table)};
    }
    if (element < table->array_size) {
        return (Positions){element, element + 1};
    }
    return node < table_node_count(table)
               ? (Positions){table->array_size + node, table->array_size + node + 1}
               : (Positions){0, 0};
}

/* False for a position that has no value. */
static bool read_key(const Table *table, size_t position, Value *key) {
    if (position < table->array_size) {
        *key = value_of_integer((lua_Integer)position + 1);
        return !value_is_nil(&table->array[position]);
    }
    const TableNode *node = &table->nodes[position - table->array_size];
    *key = node_key(node);
    return !value_is_nil(&node->value);
}

/* ---- Before a moment is undone ---- */

static void add_touch(HistoryExport *work, Touch touch) {
    if (work->count == work->capacity) {
        size_t capacity = 2 * work->capacity + LUA_MINSTACK;
        Touch *touches =
            memory_resize(work->touches, work->capacity * sizeof touch, capacity * sizeof touch);
        if (!touches) {
            message_raise(work->thread, "not enough memory");
        }
        work->touches = touches;
        work->capacity = capacity;
    }
    work->touches[work->count++] = touch;
}

static void touch_table(HistoryExport *work, Table *table, uintptr_t address) {
    add_touch(work, (Touch){TOUCH_ADDRESS, table, .address = address});
    Positions positions = find_positions(table, address);
    for (Value key; positions.first < positions.end; positions.first++) {
        if (read_key(table, positions.first, &key)) {
            add_touch(work, (Touch){TOUCH_KEY, table, .key = key});
        }
    }
}

static HistoryStack *touch_thread(HistoryExport *work, lua_State *thread) {
    for (size_t index = work->count; index-- > 0;) {
        if (work->touches[index].kind == TOUCH_THREAD && work->touches[index].owner == thread) {
            return &work->touches[index].stack;
        }
    }
    add_touch(work, (Touch){TOUCH_THREAD, thread, .stack = {.kept = thread_depth(thread)}});
    return &work->touches[work->count - 1].stack;
}

static void keep_at_most(HistoryStack *stack, int depth) {
    if (depth < stack->kept) {
        stack->kept = depth;
        stack->is_reshaped = true;
    }
}

static void touch_stack(HistoryExport *work, lua_State *thread, const Entry *entry) {
    HistoryStack *stack = touch_thread(work, thread);
    EntryKind kind = entry_kind(entry);
    uint64_t place = entry_place(entry);
    if (kind == ENTRY_FRAME) {
        int ended = (int)(place >> FRAME_PLACE_BITS);
        stack->ended = stack->ended > 0 && stack->ended < ended ? stack->ended : ended;
        stack->is_reshaped = true;
        keep_at_most(stack, ended - 1);
    } else if (kind <= ENTRY_DEPTH) {
        stack->is_reshaped |= kind == ENTRY_DEPTH || (int)place != thread_depth(thread);
        keep_at_most(stack, (int)place);
    } else if (kind == ENTRY_SLOT) {
        while (stack->kept > 0 && thread->frames[stack->kept].base > thread->stack + place) {
            keep_at_most(stack, stack->kept - 1);
        }
    } else if (kind == ENTRY_CLOSE) {
        put(work, work->owners, entry_address(entry), value_of_object(thread));
        put(work, work->scopes, entry_address(entry), (Value){.tag = TAG_FALSE});
    }
}

/* False if there is no earlier moment that changes can lead to. */
static bool gather_touches(HistoryExport *work) {
    const Journal *journal = &work->thread->global->journal;
    Cursor cursor = {journal->chunk, journal->position};
    lua_State *focus = journal->focus;
    work->count = 0;
    for (const Entry *entry; (entry = older_entry(journal, &cursor));) {
        if (has_address(entry)) {
            const Value *owner = find(work->owners, entry_address(entry));
            if (owner->tag == TAG_TRUE) {
                return false;
            }
            if (owner->tag == TAG_TABLE) {
                touch_table(work, owner->as.table, entry_place(entry));
            }
        } else if (entry_kind(entry) == ENTRY_FOCUS) {
            focus = entry_address(entry);
        } else if (entry_kind(entry) == ENTRY_UPVALUE) {
            add_touch(work, (Touch){.kind = TOUCH_UPVALUE, .owner = entry_address(entry)});
        } else if (entry_kind(entry) != ENTRY_BLOCK) {
            touch_stack(work, focus, entry);
        }
        if (entry_is_moment(entry)) {
            return true;
        }
    }
    return false;
}

/* ---- After it ---- */

static void report_field(const HistoryExport *work, Table *table, const Value *key) {
    stack_push_object(work->thread, table);
    stack_push(work->thread, key);
    stack_push(work->thread, table_get(table, key));
    work->visitor->field(work->visitor->context);
}

static void report_address(const HistoryExport *work, Table *table, uintptr_t address) {
    if (address == (uintptr_t)&table->metatable) {
        stack_push_object(work->thread, table);
        work->visitor->metatable(work->visitor->context);
    } else if (address == (uintptr_t)&table->array) {
        claim_table(work, table);
    }
    Positions positions = find_positions(table, address);
    for (Value key; positions.first < positions.end; positions.first++) {
        if (read_key(table, positions.first, &key)) {
            report_field(work, table, &key);
        }
    }
}

static void report_upvalue(const HistoryExport *work, const Upvalue *upvalue) {
    stack_push(work->thread, upvalue->location);
    work->visitor->upvalue(work->visitor->context, upvalue);
}

static int depth_of_slot(const lua_State *thread, const Value *slot) {
    int low = 0;
    for (int high = thread_depth(thread); low < high;) {
        int middle = (low + high + 1) / 2;
        if (thread->frames[middle].base <= slot) {
            low = middle;
        } else {
            high = middle - 1;
        }
    }
    return low;
}

static const Local *local_of_slot(const lua_State *thread, const Value *slot) {
    const CallFrame *frame = &thread->frames[depth_of_slot(thread, slot)];
    return frame_is_lua(frame) ? prototype_local(frame_prototype(frame), (int)(slot - frame->base),
                                                 frame_position(frame))
                               : NULL;
}

/* Before its local is declared an upvalue is nil, and the slot means something else. */
static void report_open_upvalues(const HistoryExport *work, lua_State *thread, int kept) {
    for (Upvalue **link = &thread->open_upvalues;
         *link && (kept == 0 || (*link)->location >= thread->frames[kept].base);) {
        Upvalue *upvalue = *link;
        const Local *local = local_of_slot(thread, upvalue->location);
        Value scope = *find(work->scopes, upvalue);
        if (local && (scope.tag != TAG_LIGHT_USERDATA || scope.as.pointer == local)) {
            put(work, work->scopes, upvalue,
                (Value){.as.pointer = (void *)local, .tag = TAG_LIGHT_USERDATA});
            link = &upvalue->next_open;
        } else if (scope.tag == TAG_FALSE) {
            /* Its scope had ended before it was closed. It may wait for one moment. */
            put(work, work->scopes, upvalue, table_absent);
            link = &upvalue->next_open;
            continue;
        } else {
            *link = upvalue->next_open;
            upvalue->location = &upvalue->closed;
            value_set_nil(upvalue->location);
        }
        report_upvalue(work, upvalue);
    }
}

static bool is_followed(const HistoryExport *work, const lua_State *thread) {
    return !value_is_nil(find(work->owners, thread));
}

static void report_store(const HistoryExport *work, const Upvalue *upvalue) {
    const Value *owner = find(work->owners, upvalue);
    if (upvalue_is_open(upvalue) && owner->tag == TAG_THREAD) {
        lua_State *thread = owner->as.thread;
        if (!local_of_slot(thread, upvalue->location)) {
            return;
        }
        if (is_followed(work, thread)) {
            work->visitor->frame(work->visitor->context, thread,
                                 depth_of_slot(thread, upvalue->location));
        }
    }
    report_upvalue(work, upvalue);
}

bool history_export_step(HistoryExport *work) {
    Global *global = work->thread->global;
    if (work->moments_left-- == 0 || !gather_touches(work)) {
        return false;
    }
    const HistoryVisitor *visitor = work->visitor;
    travel_step_back(global);
    visitor->moment(visitor->context, global->journal.focus,
                    entry_tag(global->journal.position) == MOMENT_LINE);
    const Touch *end = work->touches + work->count;
    for (const Touch *touch = work->touches; touch < end; touch++) {
        if (touch->kind == TOUCH_THREAD) {
            report_open_upvalues(work, touch->owner, touch->stack.kept);
            if (is_followed(work, touch->owner)) {
                visitor->stack(visitor->context, touch->owner, touch->stack);
            }
        }
    }
    for (const Touch *touch = work->touches; touch < end; touch++) {
        if (touch->kind == TOUCH_ADDRESS) {
            report_address(work, touch->owner, touch->address);
        } else if (touch->kind == TOUCH_UPVALUE) {
            report_store(work, touch->owner);
        } else if (touch->kind == TOUCH_KEY && value_is_nil(table_get(touch->owner, &touch->key))) {
            report_field(work, touch->owner, &touch->key);
        }
    }
    return true;
}

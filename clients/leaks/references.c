#include "leaks/references.h"

#include "text/hash.h"

typedef struct ReferenceWalk {
    const HeapRecords *records;
    ReferenceVisitor *visit;
    void *context;
    bool goes_on;
} ReferenceWalk;

/* A record takes two bytes of the file at least, so the ids cannot overflow. */
HeapRecords records_of(const Snapshot *snapshot) {
    HeapRecords records = {.snapshot = snapshot};
    records.first_string = 1 + snapshot_count(snapshot, SECTION_OBJECTS);
    records.first_upvalue = records.first_string + snapshot_count(snapshot, SECTION_STRINGS);
    records.first_code = records.first_upvalue + snapshot_count(snapshot, SECTION_UPVALUES);
    records.count = records.first_code + snapshot_count(snapshot, SECTION_CODES);
    SavedText lua = snapshot_text(snapshot, snapshot_find_fact(snapshot, "lua"));
    records.has_ephemerons = !saved_text_is(lua, "Lua 5.1") && !saved_text_is(lua, "LuaJIT");
    return records;
}

RecordKind record_kind(const HeapRecords *records, RecordId record) {
    static const RecordKind kinds[SAVED_KIND_COUNT] = {
        [SAVED_TABLE] = RECORD_TABLE,         [SAVED_LUA_FUNCTION] = RECORD_FUNCTION,
        [SAVED_C_FUNCTION] = RECORD_FUNCTION, [SAVED_USERDATA] = RECORD_USERDATA,
        [SAVED_CDATA] = RECORD_CDATA,         [SAVED_COROUTINE] = RECORD_COROUTINE,
    };
    if (record == ROOT_RECORD || record >= records->first_upvalue) {
        return RECORD_INTERNAL;
    }
    if (record >= records->first_string) {
        return RECORD_STRING;
    }
    SavedKind kind = SAVED_TABLE;
    while (!snapshot_is(records->snapshot, (SavedValue){SAVED_OBJECT, .index = record - 1}, kind)) {
        kind++;
    }
    return kinds[kind];
}

const char *record_type_name(RecordKind kind) {
    static const char *const names[] = {"table", "string", "function", "userdata",
                                        "cdata", "thread", "internal"};
    return names[kind];
}

uint64_t record_identity(const HeapRecords *records, RecordId record) {
    if (record == ROOT_RECORD || record >= records->first_upvalue) {
        return 0;
    }
    if (record < records->first_string) {
        return snapshot_object(records->snapshot, record - 1).address;
    }
    SavedText text = snapshot_string(records->snapshot, record - records->first_string).text;
    return hash_bytes(text.bytes, text.length);
}

/* ---- Visiting ---- */

static void offer(ReferenceWalk *walk, HeapReference *reference, SavedValue value) {
    reference->target = record_of_value(walk->records, value);
    if (reference->target != ROOT_RECORD && walk->goes_on) {
        walk->goes_on = walk->visit(walk->context, reference);
    }
}

static void offer_list(ReferenceWalk *walk, HeapReference reference, SavedList values) {
    reference.key = (SavedValue){SAVED_INTEGER, .integer = 1};
    for (SavedValue value; snapshot_next_value(&values, &value); reference.key.integer++) {
        offer(walk, &reference, value);
    }
}

static void offer_root(ReferenceWalk *walk, SavedText name, SavedValue value) {
    if (value.type == SAVED_OBJECT) {
        offer(walk, &(HeapReference){REFERENCE_ROOT, .root = name}, value);
    }
}

/* Of two paths that are equally short the first is shown, so the best known come first. */
static void visit_roots(ReferenceWalk *walk) {
    const Snapshot *snapshot = walk->records->snapshot;
    offer_root(walk, (SavedText){"globals", strlen("globals")},
               snapshot_find_fact(snapshot, "globals"));
    offer_root(walk, (SavedText){"loaded", strlen("loaded")},
               snapshot_find_field(snapshot, snapshot_find_fact(snapshot, "registry"), "_LOADED"));
    for (uint32_t index = 0; index < snapshot_count(snapshot, SECTION_FACTS); index++) {
        SavedFact fact = snapshot_fact(snapshot, index);
        if (!snapshot_fact_is(fact, "globals")) {
            offer_root(walk, fact.name, fact.value);
        }
    }
}

/* A weak table never loses a string, or a C function that takes no memory. */
static bool can_be_cleared(const Snapshot *snapshot, SavedValue value) {
    return value.type == SAVED_OBJECT && !(snapshot_is(snapshot, value, SAVED_C_FUNCTION) &&
                                           snapshot_object(snapshot, value.index).size == 0);
}

static void visit_entries(ReferenceWalk *walk, SavedObject *table) {
    const HeapRecords *records = walk->records;
    HeapReference to_key = {.kind = REFERENCE_KEY};
    HeapReference to_value = {.kind = REFERENCE_FIELD};
    for (SavedValue key, value;
         walk->goes_on && snapshot_next_entry(&table->contents, &key, &value);) {
        if (table->flags != 0) {
            to_key.is_weak =
                (table->flags & SAVED_WEAK_KEYS) && can_be_cleared(records->snapshot, key);
            to_value.is_weak =
                (table->flags & SAVED_WEAK_VALUES) && can_be_cleared(records->snapshot, value);
            to_key.condition = to_value.is_weak ? record_of_value(records, value) : ROOT_RECORD;
            to_value.condition = to_key.is_weak ? record_of_value(records, key) : ROOT_RECORD;
            to_value.is_ephemeral = to_key.is_weak && records->has_ephemerons;
        }
        to_key.key = to_value.key = key;
        offer(walk, &to_value, value);
        offer(walk, &to_key, key);
    }
}

static void visit_function(ReferenceWalk *walk, SavedObject *function) {
    const HeapRecords *records = walk->records;
    SavedCode code = snapshot_code(records->snapshot, function->code);
    HeapReference reference = {.kind = REFERENCE_UPVALUE};
    for (int index = 0; index < code.parameter_count; index++) {
        snapshot_next_value(&code.names, &reference.key);
    }
    for (uint32_t upvalue; walk->goes_on && snapshot_next_upvalue(&function->contents, &upvalue);) {
        snapshot_next_value(&code.names, &reference.key);
        reference.target = records->first_upvalue + upvalue;
        walk->goes_on = walk->visit(walk->context, &reference);
    }
    reference = (HeapReference){REFERENCE_INTERNAL, .target = records->first_code + function->code};
    walk->goes_on = walk->goes_on && walk->visit(walk->context, &reference);
    offer(walk, &(HeapReference){.kind = REFERENCE_ENVIRONMENT}, function->environment);
}

static void visit_coroutine(ReferenceWalk *walk, SavedObject *coroutine) {
    for (SavedFrame frame; walk->goes_on && snapshot_next_frame(&coroutine->frames, &frame);) {
        HeapReference reference = {REFERENCE_LOCAL, .key = {.type = SAVED_STRING}, .frame = &frame};
        for (SavedValue value; snapshot_next_local(&frame.locals, &reference.key.index, &value);) {
            offer(walk, &reference, value);
        }
        offer_list(walk, (HeapReference){REFERENCE_VARARG, .frame = &frame}, frame.varargs);
        offer(walk, &(HeapReference){REFERENCE_STACK, .frame = &frame}, frame.function);
    }
    offer_list(walk, (HeapReference){.kind = REFERENCE_STACK}, coroutine->contents);
}

static uint64_t visit_object(ReferenceWalk *walk, SavedObject object) {
    offer(walk, &(HeapReference){.kind = REFERENCE_METATABLE}, object.metatable);
    if (object.kind == SAVED_TABLE) {
        visit_entries(walk, &object);
    } else if (object.kind == SAVED_LUA_FUNCTION) {
        visit_function(walk, &object);
    } else if (object.kind == SAVED_COROUTINE) {
        visit_coroutine(walk, &object);
    } else {
        ReferenceKind kind =
            object.kind == SAVED_C_FUNCTION ? REFERENCE_UPVALUE : REFERENCE_USER_VALUE;
        offer_list(walk, (HeapReference){.kind = kind}, object.contents);
    }
    return object.size;
}

uint64_t record_visit(const HeapRecords *records, RecordId record, ReferenceVisitor *visit,
                      void *context) {
    const Snapshot *snapshot = records->snapshot;
    ReferenceWalk walk = {records, visit, context, true};
    if (record == ROOT_RECORD) {
        visit_roots(&walk);
        return 0;
    }
    if (record < records->first_string) {
        return visit_object(&walk, snapshot_object(snapshot, record - 1));
    }
    if (record < records->first_upvalue) {
        return snapshot_string(snapshot, record - records->first_string).size;
    }
    if (record >= records->first_code) {
        return snapshot_code(snapshot, record - records->first_code).size;
    }
    SavedUpvalue upvalue = snapshot_upvalue(snapshot, record - records->first_upvalue);
    offer(&walk, &(HeapReference){.kind = REFERENCE_INTERNAL}, upvalue.value);
    return upvalue.size;
}

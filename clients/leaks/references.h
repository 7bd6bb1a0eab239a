/* What each record of a snapshot refers to, and how strongly. Any thread may call these. */
#ifndef MOONSTEP_LEAKS_REFERENCES_H
#define MOONSTEP_LEAKS_REFERENCES_H

#include "snapshots/reader.h"

/* One numbering for all that takes memory: the root, then objects, strings, upvalues and codes. */
typedef uint32_t RecordId;

enum {
    /* It refers to the roots. As a target or a condition it means none. */
    ROOT_RECORD = 0,
};

typedef struct HeapRecords {
    const Snapshot *snapshot;
    RecordId first_string;
    RecordId first_upvalue;
    RecordId first_code;
    RecordId count;
    bool has_ephemerons;
} HeapRecords;

typedef enum RecordKind {
    RECORD_TABLE,
    RECORD_STRING,
    RECORD_FUNCTION,
    RECORD_USERDATA,
    RECORD_CDATA,
    RECORD_COROUTINE,
    RECORD_INTERNAL, /* No value: the root, an upvalue or a code. */
} RecordKind;

typedef enum ReferenceKind {
    REFERENCE_ROOT,
    REFERENCE_FIELD,
    REFERENCE_KEY,
    REFERENCE_METATABLE,
    REFERENCE_ENVIRONMENT,
    REFERENCE_UPVALUE,
    REFERENCE_USER_VALUE,
    REFERENCE_LOCAL,
    REFERENCE_VARARG,
    REFERENCE_STACK,    /* Of a coroutine with no frames. */
    REFERENCE_INTERNAL, /* From an upvalue to its value, or from a function to its code. */
} ReferenceKind;

typedef struct HeapReference {
    ReferenceKind kind;
    RecordId target;
    SavedValue key;          /* A field's key, a variable's name, or a position. */
    SavedText root;          /* A root's name. */
    const SavedFrame *frame; /* That of a local or a vararg. */
    bool is_weak;

    /* The weak half of the same entry. When that is collected, the entry goes. */
    RecordId condition;
    bool is_ephemeral; /* It holds only once the condition has been reached in another way. */
} HeapReference;

/* Gives false to end the visit. */
typedef bool ReferenceVisitor(void *context, const HeapReference *reference);

HeapRecords records_of(const Snapshot *snapshot);

/* Visits them in the same order each time, and gives the record's own size. */
uint64_t record_visit(const HeapRecords *records, RecordId record, ReferenceVisitor *visit,
                      void *context);

RecordKind record_kind(const HeapRecords *records, RecordId record);

/* As Lua's `type` names it. */
const char *record_type_name(RecordKind kind);

/* An object's address, or the hash of a string's bytes. */
uint64_t record_identity(const HeapRecords *records, RecordId record);

static inline RecordId record_of_value(const HeapRecords *records, SavedValue value) {
    return value.type == SAVED_OBJECT   ? 1 + value.index
           : value.type == SAVED_STRING ? records->first_string + value.index
                                        : ROOT_RECORD;
}

#endif

/* Reads a snapshot, with no Lua state. docs/snapshot-format.md says what each part means.
 *
 * Opening checks the whole file, so nothing here fails afterwards: every index is in range, and
 * every metatable, environment and frame's function is of the right kind. Strings, sources, codes,
 * upvalues and objects are each numbered from 0. All that is given lasts as long as the snapshot,
 * which never changes, so any thread may read it.
 *
 *     SavedObject table = snapshot_object(snapshot, index);
 *     for (SavedValue key, value; snapshot_next_entry(&table.contents, &key, &value);) { ... }
 */
#ifndef MOONSTEP_SNAPSHOTS_READER_H
#define MOONSTEP_SNAPSHOTS_READER_H

#include "snapshots/format.h"
#include "text/text.h"

typedef struct Snapshot Snapshot;

/* Both give NULL after a failure, and append a whole message. */
Snapshot *snapshot_open(const char *path, Text *error);
Snapshot *snapshot_parse(const void *bytes, size_t length, Text *error);

/* Refuses at once a file that is missing, foreign, cut or too large. */
bool snapshot_check_file(const char *path, Text *error);

/* It accepts NULL. */
void snapshot_close(Snapshot *snapshot);

/* The number of records in a section. */
uint32_t snapshot_count(const Snapshot *snapshot, SnapshotSection section);

/* ---- Values ---- */

typedef enum SavedType {
    SAVED_NIL,
    SAVED_BOOLEAN,
    SAVED_INTEGER,
    SAVED_FLOAT,
    SAVED_POINTER, /* A light userdata. */
    SAVED_UNKNOWN, /* Only for a local. */
    SAVED_STRING,
    SAVED_OBJECT,
} SavedType;

typedef struct SavedValue {
    SavedType type;
    union {
        bool boolean;
        int64_t integer;
        double number;
        uint64_t pointer;
        uint32_t index; /* Of a string or an object. */
    };
} SavedValue;

/* Any bytes, with no NUL after them. */
typedef struct SavedText {
    const char *bytes;
    size_t length;
} SavedText;

/* All the records of a section, as they are in the file. */
SavedText snapshot_section(const Snapshot *snapshot, SnapshotSection section);

bool saved_text_is(SavedText text, const char *string);

/* A place in a list. A copy goes on from the same place. Its members are the reader's own. */
typedef struct SavedList {
    const uint8_t *next;
    const uint8_t *end;
    int64_t position;        /* In a table: how long its sequence is so far, or -1 after it. */
    uint32_t strings_needed; /* One more than the highest index that it has read. */
    uint32_t objects_needed;
    bool is_broken;
} SavedList;

/* Each gives false at the end of its list, and must not be called after that. */
bool snapshot_next_value(SavedList *list, SavedValue *value);
bool snapshot_next_entry(SavedList *list, SavedValue *key, SavedValue *value);
bool snapshot_next_local(SavedList *list, uint32_t *name, SavedValue *value);

/* A Lua function's list has one for each upvalue of its code. */
bool snapshot_next_upvalue(SavedList *list, uint32_t *upvalue);

/* ---- Facts: the roots, and where and why the snapshot was taken ---- */

typedef struct SavedFact {
    SavedText name;
    SavedValue value; /* Every object among these is a root. */
} SavedFact;

SavedFact snapshot_fact(const Snapshot *snapshot, uint32_t index);
bool snapshot_fact_is(SavedFact fact, const char *name);

/* The value of the first fact of that name, or nil. */
SavedValue snapshot_find_fact(const Snapshot *snapshot, const char *name);

/* ---- Records. A size is in bytes, as the Lua that wrote it counts them. ---- */

typedef struct SavedString {
    SavedText text;
    uint64_t size; /* 0 for a name, which is no value of the program's. */
} SavedString;

SavedString snapshot_string(const Snapshot *snapshot, uint32_t index);

/* The bytes of a value that is a string. Any other gives an empty text. */
SavedText snapshot_text(const Snapshot *snapshot, SavedValue value);

typedef struct SavedSource {
    unsigned flags;
    SavedText name; /* The chunk name. */
    SavedText text;
} SavedSource;

SavedSource snapshot_source(const Snapshot *snapshot, uint32_t index);

/* What the closures of one Lua function share. */
typedef struct SavedCode {
    unsigned flags;
    uint32_t source;
    int first_line; /* 0 for a main chunk. */
    int last_line;
    uint64_t size;
    int parameter_count;
    int upvalue_count;
    SavedList names; /* Values that are strings: those of the parameters, then of the upvalues. */
} SavedCode;

SavedCode snapshot_code(const Snapshot *snapshot, uint32_t index);

typedef struct SavedUpvalue {
    uint64_t size;
    SavedValue value;
} SavedUpvalue;

SavedUpvalue snapshot_upvalue(const Snapshot *snapshot, uint32_t index);

/* A member that its kind lacks is 0, or nil. */
typedef struct SavedObject {
    SavedKind kind;
    uint64_t address;
    uint64_t size; /* Without the strings, upvalues, code and objects that it refers to. */
    SavedValue metatable;
    unsigned flags;         /* A table's. */
    uint64_t length;        /* What `#` gave for a table, or the size of a userdata's block. */
    uint32_t code;          /* A Lua function's. */
    SavedValue environment; /* A Lua function's, in Lua 5.1 and LuaJIT. */
    SavedValue description; /* A cdata's: a string. */
    SavedStatus status;     /* A coroutine's. */
    SavedList frames;       /* The same, from the innermost. */

    /* A table's entries; a Lua function's upvalues; and as values, a C function's upvalues, a
     * userdata's user values, or what a coroutine with no frames has on its stack. */
    SavedList contents;
} SavedObject;

SavedObject snapshot_object(const Snapshot *snapshot, uint32_t index);

/* Whether the value is an object of that kind. */
bool snapshot_is(const Snapshot *snapshot, SavedValue value, SavedKind kind);

/* What a table holds under a key that is a string, by a search of all its entries. Any other value
 * gives nil. */
SavedValue snapshot_find_field(const Snapshot *snapshot, SavedValue table, const char *name);

typedef struct SavedFrame {
    SavedValue function;
    unsigned flags;
    uint32_t source;      /* 0, or one more than the source that a reload has left it with. */
    int line;             /* 0 when unknown. */
    SavedValue name;      /* A string, or nil. */
    SavedValue name_kind; /* Lua's `namewhat`, or nil. */
    SavedList locals;
    SavedList varargs;
} SavedFrame;

bool snapshot_next_frame(SavedList *list, SavedFrame *frame);

/* A record of the history. Each field is of its right type, and the first record is a moment. Only
 * depths have yet to be checked, against the frames that the coroutine has had. */
typedef struct SavedChange {
    SavedChangeKind kind;
    SavedValue fields[SAVED_CHANGE_FIELD_LIMIT];
} SavedChange;

SavedChange snapshot_change(const Snapshot *snapshot, uint32_t index);

#endif

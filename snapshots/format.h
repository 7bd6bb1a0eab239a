/* The constants of a snapshot's file, which docs/snapshot-format.md describes.
 *
 * Every later release must open what this one writes. So no number here may change, and new data
 * goes in a new section or a new fact.
 */
#ifndef MOONSTEP_SNAPSHOTS_FORMAT_H
#define MOONSTEP_SNAPSHOTS_FORMAT_H

#include <stddef.h>
#include <stdint.h>

/* A transfer that changes line ends, or drops the top bit, breaks it. */
#define SNAPSHOT_MAGIC "\211Moonstep\r\n\032"
#define SNAPSHOT_ENDING ".moonstep"
#define SNAPSHOT_SIZE_LIMIT (UINT64_C(4) << 30)
#define SNAPSHOT_SIZE_LIMIT_TEXT "4 GB"

enum {
    SNAPSHOT_VERSION = 1,
    SNAPSHOT_MAGIC_SIZE = sizeof SNAPSHOT_MAGIC - 1,
    SNAPSHOT_HEADER_SIZE = SNAPSHOT_MAGIC_SIZE + 4,
    SNAPSHOT_TAG_SIZE = 4,
    PIECE_HEADER_SIZE = SNAPSHOT_TAG_SIZE + 4 + 4, /* The tag, the length and the checksum. */
    PIECE_SIZE_LIMIT = 16 << 20,
    LAST_PIECE_SIZE = PIECE_HEADER_SIZE + 8,
    /* Of strings, objects and each other kind of record. */
    SNAPSHOT_COUNT_LIMIT = 1 << 30,
    SNAPSHOT_UPVALUE_LIMIT = 255,
    SNAPSHOT_PARAMETER_LIMIT = 255,
    SNAPSHOT_USER_VALUE_LIMIT = 65534,
};

typedef enum SnapshotSection {
    SECTION_FACTS,
    SECTION_STRINGS,
    SECTION_SOURCES,
    SECTION_CODES,
    SECTION_UPVALUES,
    SECTION_OBJECTS,
    SECTION_HISTORY,
    SECTION_COUNT,
} SnapshotSection;

/* By SnapshotSection. A reader passes over a tag that it does not know if that starts with a small
 * letter, and otherwise refuses the file. */
#define SNAPSHOT_TAGS \
    { "FACT", "STRS", "SRCS", "CODE", "UPVS", "OBJS", "past" }
#define LAST_PIECE_TAG "DONE"

/* The two low bits of a value's number say what the others are. */
enum {
    ENCODED_SPECIAL,
    ENCODED_INTEGER,
    ENCODED_STRING,
    ENCODED_OBJECT,
    ENCODED_KIND_BITS = 2,
};

typedef enum SpecialValue {
    SPECIAL_END, /* No value, but the end of a list. */
    SPECIAL_NIL,
    SPECIAL_FALSE,
    SPECIAL_TRUE,
    SPECIAL_UNKNOWN, /* A local that LuaJIT's compiled code has dropped. */
    SPECIAL_INTEGER, /* Eight bytes follow each of these three. */
    SPECIAL_FLOAT,
    SPECIAL_POINTER,
} SpecialValue;

typedef enum SavedKind {
    SAVED_TABLE,
    SAVED_LUA_FUNCTION,
    SAVED_C_FUNCTION,
    SAVED_USERDATA,
    SAVED_CDATA,
    SAVED_COROUTINE,
    SAVED_KIND_COUNT,
} SavedKind;

typedef enum SavedStatus {
    SAVED_ACTIVE, /* It runs or has resumed another, has not started, or has returned. */
    SAVED_SUSPENDED,
    SAVED_FAILED,
    SAVED_STATUS_COUNT,
} SavedStatus;

/* The flags of a table, a source, a code and a frame. A reader ignores the other bits. */
enum {
    SAVED_WEAK_KEYS = 1 << 0,
    SAVED_WEAK_VALUES = 1 << 1,

    SAVED_HAS_TEXT = 1 << 0,
    SAVED_DOUBTFUL_TEXT = 1 << 1, /* The file may have changed after the code was loaded. */

    SAVED_VARARG = 1 << 0,

    SAVED_TAIL_CALL = 1 << 0,
};

/* The records of the history. docs/snapshot-format.md gives their fields. */
typedef enum SavedChangeKind {
    SAVED_MOMENT,
    SAVED_FIELD,
    SAVED_METATABLE,
    SAVED_UPVALUE,
    SAVED_CALL,
    SAVED_ITEM,
    SAVED_STACK,
    SAVED_LENGTH,
    SAVED_CHANGE_KIND_COUNT,
} SavedChangeKind;

/* The items of a frame. The name and value of each local come next, and then the varargs. */
enum {
    ITEM_LINE,
    ITEM_LOCAL_COUNT,
    ITEM_VARARG_COUNT,
    ITEM_FIRST_VARIABLE,
    SAVED_CHANGE_FIELD_LIMIT = 7,
    SAVED_STACK_LIMIT = 1 << 21, /* Of a depth, an item's number, and a count of variables. */
};

/* Adler-32. */
uint32_t snapshot_checksum(const uint8_t *bytes, size_t length);

static inline void snapshot_store_fixed(uint8_t *bytes, uint64_t number, size_t size) {
    for (size_t index = 0; index < size; index++) {
        bytes[index] = (uint8_t)(number >> 8 * index);
    }
}

static inline uint64_t snapshot_load_fixed(const uint8_t *bytes, size_t size) {
    uint64_t number = 0;
    for (size_t index = 0; index < size; index++) {
        number |= (uint64_t)bytes[index] << 8 * index;
    }
    return number;
}

#endif

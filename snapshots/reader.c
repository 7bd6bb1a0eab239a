#include "snapshots/reader.h"

#include <assert.h>
#include <limits.h>
#include <math.h>
#include <string.h>
#include <uv.h>

#include "snapshots/pieces.h"
#include "snapshots/records.h"
#include "text/array.h"

struct Snapshot {
    Text sections[SECTION_COUNT];
    ARRAY(uint32_t) offsets[SECTION_COUNT]; /* Of each record. No section reaches 4 GB. */
    ARRAY(uint64_t) addresses;              /* Of each object. */
    ARRAY(uint8_t) kinds;
};

static const char NO_MEMORY[] = "there is not enough memory";
static const char MALFORMED[] = "it is damaged: its records do not fit together";

uint32_t snapshot_count(const Snapshot *snapshot, SnapshotSection section) {
    return (uint32_t)snapshot->offsets[section].count;
}

SavedText snapshot_section(const Snapshot *snapshot, SnapshotSection section) {
    const Text *text = &snapshot->sections[section];
    return (SavedText){text_string(text), text->length};
}

static SavedList list_at(const Snapshot *snapshot, SnapshotSection section, size_t offset) {
    const Text *text = &snapshot->sections[section];
    const uint8_t *bytes = (const uint8_t *)text_string(text);
    return (SavedList){.next = bytes + offset, .end = bytes + text->length};
}

static SavedList find_record(const Snapshot *snapshot, SnapshotSection section, uint32_t index) {
    assert(index < snapshot_count(snapshot, section));
    return list_at(snapshot, section, snapshot->offsets[section].items[index]);
}

SavedFact snapshot_fact(const Snapshot *snapshot, uint32_t index) {
    SavedList list = find_record(snapshot, SECTION_FACTS, index);
    return decode_fact(&list);
}

SavedString snapshot_string(const Snapshot *snapshot, uint32_t index) {
    SavedList list = find_record(snapshot, SECTION_STRINGS, index);
    return decode_string(&list);
}

SavedSource snapshot_source(const Snapshot *snapshot, uint32_t index) {
    SavedList list = find_record(snapshot, SECTION_SOURCES, index);
    return decode_source(&list);
}

SavedCode snapshot_code(const Snapshot *snapshot, uint32_t index) {
    SavedList list = find_record(snapshot, SECTION_CODES, index);
    return decode_code(&list);
}

SavedUpvalue snapshot_upvalue(const Snapshot *snapshot, uint32_t index) {
    SavedList list = find_record(snapshot, SECTION_UPVALUES, index);
    return decode_upvalue(&list);
}

SavedObject snapshot_object(const Snapshot *snapshot, uint32_t index) {
    SavedList list = find_record(snapshot, SECTION_OBJECTS, index);
    SavedObject object = decode_object(&list);
    object.address = snapshot->addresses.items[index];
    return object;
}

SavedChange snapshot_change(const Snapshot *snapshot, uint32_t index) {
    SavedList list = find_record(snapshot, SECTION_HISTORY, index);
    return decode_change(&list);
}

bool snapshot_is(const Snapshot *snapshot, SavedValue value, SavedKind kind) {
    return value.type == SAVED_OBJECT && snapshot->kinds.items[value.index] == kind;
}

SavedText snapshot_text(const Snapshot *snapshot, SavedValue value) {
    return value.type == SAVED_STRING ? snapshot_string(snapshot, value.index).text
                                      : (SavedText){"", 0};
}

bool saved_text_is(SavedText text, const char *string) {
    return text.length == strlen(string) && memcmp(text.bytes, string, text.length) == 0;
}

bool snapshot_fact_is(SavedFact fact, const char *name) {
    return saved_text_is(fact.name, name);
}

SavedValue snapshot_find_fact(const Snapshot *snapshot, const char *name) {
    for (uint32_t index = 0; index < snapshot_count(snapshot, SECTION_FACTS); index++) {
        SavedFact fact = snapshot_fact(snapshot, index);
        if (snapshot_fact_is(fact, name)) {
            return fact.value;
        }
    }
    return (SavedValue){0};
}

SavedValue snapshot_find_field(const Snapshot *snapshot, SavedValue table, const char *name) {
    if (snapshot_is(snapshot, table, SAVED_TABLE)) {
        SavedList entries = snapshot_object(snapshot, table.index).contents;
        for (SavedValue key, value; snapshot_next_entry(&entries, &key, &value);) {
            if (key.type == SAVED_STRING && saved_text_is(snapshot_text(snapshot, key), name)) {
                return value;
            }
        }
    }
    return (SavedValue){0};
}

/* ---- The first pass: where each record starts ---- */

static void pass_code(const Snapshot *snapshot, SavedList *list) {
    SavedCode code = decode_code(list);
    decode_require(list, code.source < snapshot_count(snapshot, SECTION_SOURCES));
    int count = 0;
    for (SavedValue name; snapshot_next_value(list, &name); count++) {
        decode_require(list, name.type == SAVED_STRING &&
                                 count < code.parameter_count + code.upvalue_count);
    }
    decode_require(list, count == code.parameter_count + code.upvalue_count);
}

static void pass_upvalues(const Snapshot *snapshot, SavedList *list, uint32_t code) {
    decode_require(list, code < snapshot_count(snapshot, SECTION_CODES));
    int left = list->is_broken ? 0 : snapshot_code(snapshot, code).upvalue_count;
    for (uint32_t upvalue; snapshot_next_upvalue(list, &upvalue); left--) {
        decode_require(list, left > 0 && upvalue < snapshot_count(snapshot, SECTION_UPVALUES));
    }
    decode_require(list, left == 0);
}

static void pass_contents(const Snapshot *snapshot, SavedList *list, const SavedObject *object) {
    static const uint32_t limits[SAVED_KIND_COUNT] = {
        [SAVED_C_FUNCTION] = SNAPSHOT_UPVALUE_LIMIT,
        [SAVED_USERDATA] = SNAPSHOT_USER_VALUE_LIMIT,
        [SAVED_COROUTINE] = SNAPSHOT_COUNT_LIMIT,
    };
    SavedValue value;
    if (object->kind == SAVED_TABLE) {
        for (SavedValue key; snapshot_next_entry(list, &key, &value);) {
        }
    } else if (object->kind == SAVED_LUA_FUNCTION) {
        pass_upvalues(snapshot, list, object->code);
    } else {
        for (uint32_t count = 0; snapshot_next_value(list, &value); count++) {
            decode_require(list, count < limits[object->kind]);
        }
    }
}

static bool pass_object(Snapshot *snapshot, SavedList *list) {
    SavedObject object = decode_object(list);
    pass_contents(snapshot, list, &object);
    size_t count = snapshot->addresses.count;
    object.address += count > 0 ? snapshot->addresses.items[count - 1] : 0;
    return ARRAY_PUSH(&snapshot->addresses, object.address) &&
           ARRAY_PUSH(&snapshot->kinds, (uint8_t)object.kind);
}

/* False when memory is short. */
static bool pass_record(Snapshot *snapshot, SnapshotSection section, SavedList *list) {
    if (section == SECTION_OBJECTS) {
        return pass_object(snapshot, list);
    }
    if (section == SECTION_STRINGS) {
        decode_string(list);
    } else if (section == SECTION_UPVALUES) {
        decode_upvalue(list);
    } else if (section == SECTION_CODES) {
        pass_code(snapshot, list);
    } else if (section == SECTION_SOURCES) {
        decode_source(list);
    } else if (section == SECTION_HISTORY) {
        decode_change(list);
    } else {
        decode_fact(list);
    }
    return true;
}

/* Apart from its values, a record refers only to the sections before its own. */
static const char *index_records(Snapshot *snapshot) {
    SavedList list = {0};
    for (SnapshotSection section = 0; section < SECTION_COUNT && !list.is_broken; section++) {
        const SavedList whole = list_at(snapshot, section, 0);
        for (list.next = whole.next, list.end = whole.end; list.next < list.end;) {
            if (!ARRAY_PUSH(&snapshot->offsets[section], (uint32_t)(list.next - whole.next)) ||
                !pass_record(snapshot, section, &list)) {
                return NO_MEMORY;
            }
            decode_require(&list, snapshot_count(snapshot, section) <= SNAPSHOT_COUNT_LIMIT);
        }
    }
    bool is_sound = !list.is_broken &&
                    list.strings_needed <= snapshot_count(snapshot, SECTION_STRINGS) &&
                    list.objects_needed <= snapshot_count(snapshot, SECTION_OBJECTS);
    return is_sound ? NULL : MALFORMED;
}

/* ---- The second pass: whether objects are of the kinds that others take them for ---- */

static bool is_nil_or_table(const Snapshot *snapshot, SavedValue value) {
    return value.type == SAVED_NIL || snapshot_is(snapshot, value, SAVED_TABLE);
}

static bool has_right_kinds(const Snapshot *snapshot, SavedObject object) {
    SavedFrame frame;
    while (object.kind == SAVED_COROUTINE && snapshot_next_frame(&object.frames, &frame)) {
        bool is_lua = snapshot_is(snapshot, frame.function, SAVED_LUA_FUNCTION);
        if (!(is_lua || snapshot_is(snapshot, frame.function, SAVED_C_FUNCTION)) ||
            frame.source > (is_lua ? snapshot_count(snapshot, SECTION_SOURCES) : 0)) {
            return false;
        }
    }
    return is_nil_or_table(snapshot, object.metatable) &&
           is_nil_or_table(snapshot, object.environment);
}

static bool is_below(SavedValue value, int64_t limit) {
    return value.type == SAVED_INTEGER && value.integer >= 0 && value.integer < limit;
}

/* A capital allows nil too. */
static bool is_of_type(const Snapshot *snapshot, SavedValue value, char letter) {
    switch (letter) {
    case 'a':
        return is_below(value, SAVED_STATUS_COUNT);
    case 'b':
        return value.type == SAVED_BOOLEAN;
    case 'c':
        return snapshot_is(snapshot, value, SAVED_COROUTINE);
    case 'C':
        return value.type == SAVED_NIL || snapshot_is(snapshot, value, SAVED_COROUTINE);
    case 'f':
        return snapshot_is(snapshot, value, SAVED_LUA_FUNCTION) ||
               snapshot_is(snapshot, value, SAVED_C_FUNCTION);
    case 'k':
        return value.type != SAVED_NIL && value.type != SAVED_UNKNOWN &&
               !(value.type == SAVED_FLOAT && isnan(value.number));
    case 'l':
        return value.type == SAVED_INTEGER && value.integer >= 0;
    case 'n':
        return is_below(value, SAVED_STACK_LIMIT);
    case 'o':
        return is_below(value, (int64_t)snapshot_count(snapshot, SECTION_SOURCES) + 1);
    case 'S':
        return value.type == SAVED_NIL || value.type == SAVED_STRING;
    case 't':
        return snapshot_is(snapshot, value, SAVED_TABLE);
    case 'T':
        return is_nil_or_table(snapshot, value);
    case 'u':
        return is_below(value, snapshot_count(snapshot, SECTION_UPVALUES));
    default:
        return value.type != SAVED_UNKNOWN;
    }
}

static bool is_sound_change(const Snapshot *snapshot, SavedChange change) {
    for (size_t index = 0; change_fields[change.kind][index]; index++) {
        if (!is_of_type(snapshot, change.fields[index], change_fields[change.kind][index])) {
            return false;
        }
    }
    return change.kind != SAVED_ITEM || change.fields[2].integer >= ITEM_FIRST_VARIABLE ||
           is_below(change.fields[3],
                    change.fields[2].integer == ITEM_LINE ? INT_MAX : SAVED_STACK_LIMIT);
}

static const char *check_kinds(const Snapshot *snapshot) {
    for (uint32_t index = 0; index < snapshot_count(snapshot, SECTION_HISTORY); index++) {
        SavedChange change = snapshot_change(snapshot, index);
        if (!is_sound_change(snapshot, change) || (index == 0 && change.kind != SAVED_MOMENT)) {
            return MALFORMED;
        }
    }
    for (uint32_t index = 0; index < snapshot_count(snapshot, SECTION_OBJECTS); index++) {
        if (!has_right_kinds(snapshot, snapshot_object(snapshot, index))) {
            return MALFORMED;
        }
    }
    bool has_roots =
        snapshot_is(snapshot, snapshot_find_fact(snapshot, "registry"), SAVED_TABLE) &&
        snapshot_is(snapshot, snapshot_find_fact(snapshot, "globals"), SAVED_TABLE) &&
        snapshot_is(snapshot, snapshot_find_fact(snapshot, "main"), SAVED_COROUTINE) &&
        snapshot_is(snapshot, snapshot_find_fact(snapshot, "running"), SAVED_COROUTINE);
    return has_roots ? NULL : MALFORMED;
}

/* ---- Opening ---- */

void snapshot_close(Snapshot *snapshot) {
    if (!snapshot) {
        return;
    }
    for (int section = 0; section < SECTION_COUNT; section++) {
        text_free(&snapshot->sections[section]);
        ARRAY_FREE(&snapshot->offsets[section]);
    }
    ARRAY_FREE(&snapshot->addresses);
    ARRAY_FREE(&snapshot->kinds);
    free(snapshot);
}

static const char *load(const PieceInput *input, Snapshot **result) {
    Snapshot *snapshot = calloc(1, sizeof *snapshot);
    const char *problem = snapshot ? pieces_read(input, snapshot->sections) : NO_MEMORY;
    problem = problem ? problem : index_records(snapshot);
    problem = problem ? problem : check_kinds(snapshot);
    if (problem) {
        snapshot_close(snapshot);
    } else {
        *result = snapshot;
    }
    return problem;
}

static bool read_memory(void *context, uint64_t offset, void *bytes, size_t length) {
    const SavedText *whole = context;
    assert(offset + length <= whole->length);
    memcpy(bytes, whole->bytes + offset, length);
    return true;
}

Snapshot *snapshot_parse(const void *bytes, size_t length, Text *error) {
    Snapshot *snapshot = NULL;
    const char *problem =
        load(&(PieceInput){read_memory, &(SavedText){bytes, length}, length}, &snapshot);
    if (problem) {
        text_format(error, "cannot open the snapshot: %s", problem);
    }
    return snapshot;
}

static bool read_file(void *file, uint64_t offset, void *bytes, size_t length) {
    int count = 1;
    for (size_t done = 0; done < length && count > 0; done += (size_t)count) {
        uv_fs_t request;
        uv_buf_t room = uv_buf_init((char *)bytes + done, (unsigned)(length - done));
        count =
            uv_fs_read(NULL, &request, *(uv_file *)file, &room, 1, (int64_t)(offset + done), NULL);
        uv_fs_req_cleanup(&request);
    }
    return count > 0;
}

/* With no `result` it reads only the ends. Opening a pipe must not wait for its writer. */
static bool examine_file(const char *path, Snapshot **result, Text *error) {
    uv_fs_t request;
    uv_file file = uv_fs_open(NULL, &request, path, UV_FS_O_RDONLY | UV_FS_O_NONBLOCK, 0, NULL);
    uv_fs_req_cleanup(&request);
    const char *problem = file < 0 ? uv_strerror(file) : "it is not a regular file";
    if (file >= 0) {
        if (uv_fs_fstat(NULL, &request, file, NULL) == 0 &&
            (request.statbuf.st_mode & S_IFMT) == S_IFREG) {
            PieceInput input = {read_file, &file, request.statbuf.st_size};
            problem = result ? load(&input, result) : pieces_check_ends(&input);
        }
        uv_fs_req_cleanup(&request);
        uv_fs_close(NULL, &request, file, NULL);
        uv_fs_req_cleanup(&request);
    }
    if (problem) {
        text_format(error, "cannot open %s: %s", path, problem);
    }
    return !problem;
}

bool snapshot_check_file(const char *path, Text *error) {
    return examine_file(path, NULL, error);
}

Snapshot *snapshot_open(const char *path, Text *error) {
    Snapshot *snapshot = NULL;
    examine_file(path, &snapshot, error);
    return snapshot;
}

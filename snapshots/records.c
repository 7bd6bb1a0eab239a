#include "snapshots/records.h"

#include <limits.h>
#include <math.h>
#include <string.h>

void decode_require(SavedList *list, bool holds) {
    if (!holds) {
        list->is_broken = true;
        list->next = list->end;
    }
}

static uint64_t decode_long_number(SavedList *list) {
    uint64_t number = 0;
    for (int shift = 0; shift < 64 && list->next < list->end; shift += 7) {
        uint8_t byte = *list->next++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            return number;
        }
    }
    decode_require(list, false);
    return 0;
}

static inline uint64_t decode_number(SavedList *list) {
    return list->next < list->end && *list->next < 0x80 ? *list->next++ : decode_long_number(list);
}

static uint32_t check_at_most(SavedList *list, uint64_t number, uint32_t limit) {
    decode_require(list, number <= limit);
    return number <= limit ? (uint32_t)number : 0;
}

static uint32_t decode_at_most(SavedList *list, uint32_t limit) {
    return check_at_most(list, decode_number(list), limit);
}

static uint64_t unfold_sign(uint64_t number) {
    return number >> 1 ^ (number & 1 ? UINT64_MAX : 0);
}

static SavedText take_bytes(SavedList *list, uint64_t length) {
    decode_require(list, length <= (uint64_t)(list->end - list->next));
    SavedText text = {(const char *)list->next, list->is_broken ? 0 : (size_t)length};
    list->next += text.length;
    return text;
}

static SavedText decode_text(SavedList *list) {
    return take_bytes(list, decode_number(list));
}

/* ---- Values ---- */

static bool decode_special(SavedList *list, uint64_t special, SavedValue *value) {
    static const SavedType types[] = {
        [SPECIAL_NIL] = SAVED_NIL,         [SPECIAL_FALSE] = SAVED_BOOLEAN,
        [SPECIAL_TRUE] = SAVED_BOOLEAN,    [SPECIAL_UNKNOWN] = SAVED_UNKNOWN,
        [SPECIAL_INTEGER] = SAVED_INTEGER, [SPECIAL_FLOAT] = SAVED_FLOAT,
        [SPECIAL_POINTER] = SAVED_POINTER,
    };
    special = check_at_most(list, special, SPECIAL_POINTER);
    *value = (SavedValue){types[special], .boolean = special == SPECIAL_TRUE};
    if (special >= SPECIAL_INTEGER) {
        SavedText bits = take_bytes(list, sizeof value->pointer);
        value->pointer = snapshot_load_fixed((const uint8_t *)bits.bytes, bits.length);
    }
    return special != SPECIAL_END;
}

static uint32_t need_index(SavedList *list, uint64_t number, uint32_t *needed) {
    uint32_t index = check_at_most(list, number, SNAPSHOT_COUNT_LIMIT);
    *needed = index < *needed ? *needed : index + 1;
    return index;
}

bool snapshot_next_value(SavedList *list, SavedValue *value) {
    uint64_t word = decode_number(list);
    uint64_t number = word >> ENCODED_KIND_BITS;
    switch (word % (1 << ENCODED_KIND_BITS)) {
    case ENCODED_INTEGER:
        *value = (SavedValue){SAVED_INTEGER, .integer = (int64_t)unfold_sign(number)};
        return true;
    case ENCODED_STRING:
        *value =
            (SavedValue){SAVED_STRING, .index = need_index(list, number, &list->strings_needed)};
        return true;
    case ENCODED_OBJECT:
        *value =
            (SavedValue){SAVED_OBJECT, .index = need_index(list, number, &list->objects_needed)};
        return true;
    default:
        return decode_special(list, number, value);
    }
}

static SavedValue decode_value(SavedList *list) {
    SavedValue value;
    decode_require(list, snapshot_next_value(list, &value));
    return value;
}

static SavedValue decode_optional(SavedList *list, SavedType type) {
    SavedValue value = decode_value(list);
    decode_require(list, value.type == type || value.type == SAVED_NIL);
    return value;
}

static bool can_be_held(SavedValue value) {
    return value.type != SAVED_NIL && value.type != SAVED_UNKNOWN;
}

bool snapshot_next_entry(SavedList *list, SavedValue *key, SavedValue *value) {
    if (list->position >= 0 && snapshot_next_value(list, value)) {
        *key = (SavedValue){SAVED_INTEGER, .integer = ++list->position};
    } else {
        list->position = -1;
        if (!snapshot_next_value(list, key)) {
            return false;
        }
        decode_require(list,
                       can_be_held(*key) && !(key->type == SAVED_FLOAT && isnan(key->number)));
        *value = decode_value(list);
    }
    decode_require(list, can_be_held(*value));
    return true;
}

bool snapshot_next_local(SavedList *list, uint32_t *name, SavedValue *value) {
    if (!snapshot_next_value(list, value)) {
        return false;
    }
    decode_require(list, value->type == SAVED_STRING);
    *name = value->index;
    *value = decode_value(list);
    return true;
}

bool snapshot_next_upvalue(SavedList *list, uint32_t *upvalue) {
    uint32_t number = decode_at_most(list, SNAPSHOT_COUNT_LIMIT);
    *upvalue = number - 1;
    return number > 0;
}

bool snapshot_next_frame(SavedList *list, SavedFrame *frame) {
    if (!snapshot_next_value(list, &frame->function)) {
        return false;
    }
    frame->flags = (unsigned)decode_number(list);
    frame->source = decode_at_most(list, SNAPSHOT_COUNT_LIMIT);
    frame->line = (int)decode_at_most(list, INT_MAX);
    frame->name = decode_optional(list, SAVED_STRING);
    frame->name_kind = decode_optional(list, SAVED_STRING);
    frame->locals = *list;
    SavedValue value;
    for (uint32_t name; snapshot_next_local(list, &name, &value);) {
    }
    frame->varargs = *list;
    while (snapshot_next_value(list, &value)) {
    }
    return true;
}

/* ---- Records ---- */

SavedFact decode_fact(SavedList *list) {
    SavedText name = decode_text(list);
    return (SavedFact){name, decode_value(list)};
}

SavedString decode_string(SavedList *list) {
    uint64_t size = decode_number(list);
    return (SavedString){decode_text(list), size};
}

SavedSource decode_source(SavedList *list) {
    SavedSource source = {.flags = (unsigned)decode_number(list)};
    source.name = decode_text(list);
    source.text = decode_text(list);
    return source;
}

SavedUpvalue decode_upvalue(SavedList *list) {
    uint64_t size = decode_number(list);
    return (SavedUpvalue){size, decode_value(list)};
}

const char *const change_fields[SAVED_CHANGE_KIND_COUNT] = {
    [SAVED_MOMENT] = "cb",     [SAVED_FIELD] = "tkv",    [SAVED_METATABLE] = "tT",
    [SAVED_UPVALUE] = "uv",    [SAVED_CALL] = "cnfobSS", [SAVED_ITEM] = "cnnv",
    [SAVED_STACK] = "cnnnaCv", [SAVED_LENGTH] = "tl",
};

SavedChange decode_change(SavedList *list) {
    SavedChange change = {.kind = decode_at_most(list, SAVED_CHANGE_KIND_COUNT - 1)};
    for (size_t index = 0; change_fields[change.kind][index]; index++) {
        change.fields[index] = decode_value(list);
    }
    return change;
}

SavedCode decode_code(SavedList *list) {
    SavedCode code = {.flags = (unsigned)decode_number(list)};
    code.source = decode_at_most(list, SNAPSHOT_COUNT_LIMIT);
    code.first_line = (int)decode_at_most(list, INT_MAX);
    code.last_line = (int)decode_at_most(list, INT_MAX);
    code.size = decode_number(list);
    code.parameter_count = (int)decode_at_most(list, SNAPSHOT_PARAMETER_LIMIT);
    code.upvalue_count = (int)decode_at_most(list, SNAPSHOT_UPVALUE_LIMIT);
    code.names = *list;
    return code;
}

static void decode_coroutine(SavedList *list, SavedObject *object) {
    object->status = decode_at_most(list, SAVED_STATUS_COUNT - 1);
    object->frames = *list;
    for (SavedFrame frame; snapshot_next_frame(list, &frame);) {
    }
}

SavedObject decode_object(SavedList *list) {
    SavedObject object = {.kind = decode_at_most(list, SAVED_KIND_COUNT - 1)};
    object.address = unfold_sign(decode_number(list));
    object.size = decode_number(list);
    if (object.kind == SAVED_TABLE || object.kind == SAVED_USERDATA) {
        object.metatable = decode_optional(list, SAVED_OBJECT);
        object.flags = (unsigned)decode_number(list);
        object.length = decode_number(list);
    } else if (object.kind == SAVED_LUA_FUNCTION) {
        object.code = decode_at_most(list, SNAPSHOT_COUNT_LIMIT);
        object.environment = decode_optional(list, SAVED_OBJECT);
    } else if (object.kind == SAVED_CDATA) {
        object.description = decode_optional(list, SAVED_STRING);
    } else if (object.kind == SAVED_COROUTINE) {
        decode_coroutine(list, &object);
    }
    list->position = 0;
    object.contents = *list;
    return object;
}

#include "dap/json.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "platform/c_locale.h"
#include "platform/memory.h"
#include "text/encoding.h"

static _Thread_local bool has_lacked_memory;

static void *allocate(size_t size) {
    void *block = malloc(size);
    if (!block) {
        has_lacked_memory = true;
    }
    return block;
}

void json_watch_memory(void) {
    cJSON_InitHooks(&(cJSON_Hooks){allocate, memory_free});
}

bool json_take_memory_failure(void) {
    bool has_failed = has_lacked_memory;
    has_lacked_memory = false;
    return has_failed;
}

bool json_is_integer(const cJSON *value) {
    const double exact = 0x1p53;
    return cJSON_IsNumber(value) && value->valuedouble >= -exact && value->valuedouble <= exact &&
           value->valuedouble == (double)(int64_t)value->valuedouble;
}

const cJSON *json_member(const cJSON *object, const char *name) {
    return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, name) : NULL;
}

const char *json_string(const cJSON *object, const char *name, const char *fallback) {
    const char *string = cJSON_GetStringValue(json_member(object, name));
    return string ? string : fallback;
}

int64_t json_integer(const cJSON *object, const char *name, int64_t fallback) {
    const cJSON *member = json_member(object, name);
    return json_is_integer(member) ? (int64_t)member->valuedouble : fallback;
}

bool json_is_true(const cJSON *object, const char *name) {
    return cJSON_IsTrue(json_member(object, name));
}

void json_add_bytes(cJSON *object, const char *name, const char *bytes, size_t length) {
    Text text = {0};
    text_append_utf8(&text, bytes, length);
    cJSON_AddStringToObject(object, name, text_string(&text));
    has_lacked_memory |= text.failed;
    text_free(&text);
}

void json_add(cJSON *object, const char *name, cJSON *item) {
    if (!cJSON_AddItemToObject(object, name, item)) {
        cJSON_Delete(item);
    }
}

void json_add_named(cJSON *object, const char *name, cJSON *item) {
    if (!cJSON_AddItemToObjectCS(object, name, item)) {
        cJSON_Delete(item);
    }
}

void json_add_integer(cJSON *object, const char *name, int integer) {
    char digits[sizeof "-2147483648"] = "";
    char *first = digits + sizeof digits - 1;
    unsigned magnitude = integer < 0 ? 0 - (unsigned)integer : (unsigned)integer;
    do {
        *--first = (char)('0' + magnitude % 10);
        magnitude /= 10;
    } while (magnitude > 0);
    if (integer < 0) {
        *--first = '-';
    }
    json_add_named(object, name, cJSON_CreateRaw(first));
}

cJSON *json_append_object(cJSON *array) {
    cJSON *object = array ? cJSON_CreateObject() : NULL;
    cJSON_AddItemToArray(array, object);
    return object;
}

/* Only strings can hold invalid bytes, and there the escape's backslash needs one of its own. */
static void append_repaired(Text *text, const char *json) {
    const char *end = json + strlen(json);
    while (json < end) {
        size_t valid = utf8_valid_length(json, (size_t)(end - json));
        text_append(text, json, valid);
        json += valid;
        if (json < end) {
            text_append_string(text, "\\");
            text_append_utf8(text, json++, 1);
        }
    }
}

void json_print(Text *text, const cJSON *value) {
    Locale previous = c_locale_enter();
    bool had_lacked_memory = has_lacked_memory;
    char *json = cJSON_PrintUnformatted(value);
    has_lacked_memory = had_lacked_memory;
    c_locale_leave(previous);
    if (!json) {
        text->failed = true;
        return;
    }
    append_repaired(text, json);
    cJSON_free(json);
}

cJSON *json_printed(cJSON *value) {
    Text text = {0};
    json_print(&text, value);
    cJSON_Delete(value);
    cJSON *printed = text.failed ? NULL : cJSON_CreateRaw(text_string(&text));
    has_lacked_memory |= text.failed;
    text_free(&text);
    return printed;
}

/* One pass before cJSON's, which measures the text and repairs its strings. */
typedef struct Scan {
    const char *bytes;
    size_t length;
    size_t offset;
    size_t value_count;
    size_t deepest;
    const char *defect; /* Why `repaired` is in use. */
    Text repaired;      /* The first `copied` bytes, with U+FFFD for each defect. */
    size_t copied;
} Scan;

enum {
    UNICODE_ESCAPE_LENGTH = 6
};

static void repair(Scan *scan, size_t defect_length, const char *defect) {
    text_append(&scan->repaired, scan->bytes + scan->copied, scan->offset - scan->copied);
    text_append_string(&scan->repaired, "\xEF\xBF\xBD");
    scan->offset += defect_length;
    scan->copied = scan->offset;
    scan->defect = defect;
}

/* The value of the \uXXXX at `offset`, or -1. */
static long unicode_escape_at(const Scan *scan, size_t offset) {
    if (scan->length - offset < UNICODE_ESCAPE_LENGTH ||
        memcmp(scan->bytes + offset, "\\u", 2) != 0) {
        return -1;
    }
    char digits[5] = {0};
    memcpy(digits, scan->bytes + offset + 2, 4);
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? strtol(digits, NULL, 16) : -1;
}

static bool is_surrogate(long unit, long first) {
    return unit >= first && unit < first + 0x400;
}

static void scan_unicode_escape(Scan *scan) {
    enum {
        HIGH = 0xD800,
        LOW = 0xDC00
    };
    long unit = unicode_escape_at(scan, scan->offset);
    size_t next = scan->offset + UNICODE_ESCAPE_LENGTH;
    if (unit < 0) {
        repair(scan, 2, "a malformed \\u escape");
    } else if (unit == 0) {
        repair(scan, UNICODE_ESCAPE_LENGTH, "a NUL character");
    } else if (is_surrogate(unit, HIGH) && is_surrogate(unicode_escape_at(scan, next), LOW)) {
        scan->offset = next + UNICODE_ESCAPE_LENGTH;
    } else if (is_surrogate(unit, HIGH) || is_surrogate(unit, LOW)) {
        repair(scan, UNICODE_ESCAPE_LENGTH, "half of a surrogate pair");
    } else {
        scan->offset = next;
    }
}

/* From just after the opening quote to just after the closing one. */
static void scan_string(Scan *scan) {
    while (scan->offset < scan->length && scan->bytes[scan->offset] != '"') {
        const char *here = scan->bytes + scan->offset;
        if (here[0] == '\0') {
            repair(scan, 1, "a NUL character");
        } else if (here[0] != '\\' || scan->offset + 1 == scan->length) {
            scan->offset += 1;
        } else if (here[1] == 'u') {
            scan_unicode_escape(scan);
        } else {
            scan->offset += 2;
        }
    }
    scan->offset += 1;
}

static void scan_json(Scan *scan) {
    size_t depth = 0;
    while (scan->offset < scan->length) {
        char byte = scan->bytes[scan->offset++];
        if (byte == '"') {
            scan_string(scan);
        } else if (byte == ',') {
            scan->value_count++;
        } else if (byte == '[' || byte == '{') {
            scan->value_count++;
            depth++;
            scan->deepest = depth > scan->deepest ? depth : scan->deepest;
        } else if ((byte == ']' || byte == '}') && depth > 0) {
            depth--;
        }
    }
    if (scan->defect) {
        text_append(&scan->repaired, scan->bytes + scan->copied, scan->length - scan->copied);
    }
}

static const char no_memory[] = "not enough memory to read the JSON";

static cJSON *parse_whole(const char *bytes, size_t length, Text *reason) {
    const char *end = bytes;
    Locale previous = c_locale_enter();
    bool had_lacked_memory = has_lacked_memory;
    errno = 0;
    cJSON *value = cJSON_ParseWithLengthOpts(bytes, length, &end, false);
    bool lacks_memory = !value && errno == ENOMEM;
    has_lacked_memory = had_lacked_memory;
    while (value && end < bytes + length && isspace((unsigned char)*end)) {
        end++;
    }
    c_locale_leave(previous);
    if (lacks_memory) {
        text_append_string(reason, no_memory);
        return NULL;
    }
    if (!value || end != bytes + length) {
        text_format(reason, "the JSON is malformed at byte %td", end - bytes);
        cJSON_Delete(value);
        return NULL;
    }
    return value;
}

cJSON *json_parse(const char *bytes, size_t length, size_t value_limit, Text *reason) {
    Scan scan = {.bytes = bytes, .length = length, .value_count = 1};
    scan_json(&scan);
    cJSON *value = NULL;
    if (scan.deepest > JSON_DEPTH_LIMIT) {
        text_format(reason, "the JSON nests deeper than the limit of %d", JSON_DEPTH_LIMIT);
    } else if (scan.value_count > value_limit) {
        text_format(reason, "the JSON has more values than the limit of %zu", value_limit);
    } else if (scan.repaired.failed) {
        text_append_string(reason, no_memory);
    } else if (!scan.defect) {
        value = parse_whole(bytes, length, reason);
    } else if ((value = parse_whole(text_string(&scan.repaired), scan.repaired.length, reason))) {
        text_format(reason, "a JSON string holds %s", scan.defect);
    }
    text_free(&scan.repaired);
    return value;
}

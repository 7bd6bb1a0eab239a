#include "dap/arguments.h"

#include <limits.h>

typedef bool (*TypeTest)(const cJSON *value);

static bool is_string(const cJSON *value) {
    return cJSON_IsString(value);
}

static bool is_boolean(const cJSON *value) {
    return cJSON_IsBool(value);
}

static bool is_object(const cJSON *value) {
    return cJSON_IsObject(value);
}

static bool is_integer(const cJSON *value) {
    return json_is_integer(value) && value->valuedouble >= INT_MIN && value->valuedouble <= INT_MAX;
}

static bool is_count(const cJSON *value) {
    return is_integer(value) && value->valueint >= 0;
}

static bool is_array_of(const cJSON *value, TypeTest test) {
    const cJSON *item = NULL;
    cJSON_ArrayForEach(item, value) {
        if (!test(item)) {
            return false;
        }
    }
    return cJSON_IsArray(value);
}

static bool is_array_of_objects(const cJSON *value) {
    return is_array_of(value, is_object);
}

static bool is_array_of_strings(const cJSON *value) {
    return is_array_of(value, is_string);
}

static const cJSON *read_member(Arguments arguments, const char *name, TypeTest test,
                                const char *expected) {
    const cJSON *value = json_member(arguments.object, name);
    if (!value || cJSON_IsNull(value)) {
        return NULL;
    }
    if (test(value)) {
        return value;
    }
    if (!arguments_failed(arguments)) {
        text_format(arguments.error, "'%s' must be %s", name, expected);
    }
    return NULL;
}

Arguments arguments_of(const cJSON *request, Text *error) {
    return argument_object((Arguments){request, error}, "arguments");
}

bool argument_is_present(Arguments arguments, const char *name) {
    const cJSON *value = json_member(arguments.object, name);
    return value && !cJSON_IsNull(value);
}

bool argument_require(Arguments arguments, const char *name) {
    bool is_present = argument_is_present(arguments, name);
    if (!is_present && !arguments_failed(arguments)) {
        text_format(arguments.error, "'%s' is required", name);
    }
    return is_present;
}

const char *argument_string(Arguments arguments, const char *name, const char *fallback) {
    const cJSON *value = read_member(arguments, name, is_string, "a string");
    return value ? value->valuestring : fallback;
}

bool argument_boolean(Arguments arguments, const char *name, bool fallback) {
    const cJSON *value = read_member(arguments, name, is_boolean, "true or false");
    return value ? cJSON_IsTrue(value) != 0 : fallback;
}

int argument_integer(Arguments arguments, const char *name, int fallback) {
    const cJSON *value = read_member(arguments, name, is_integer, "a 32-bit integer");
    return value ? value->valueint : fallback;
}

int argument_count(Arguments arguments, const char *name, int fallback) {
    const cJSON *value = read_member(arguments, name, is_count, "an integer from 0 to 2147483647");
    return value ? value->valueint : fallback;
}

int64_t argument_wide_integer(Arguments arguments, const char *name, int64_t fallback) {
    const cJSON *value = read_member(arguments, name, json_is_integer, "an integer within 2^53");
    return value ? (int64_t)value->valuedouble : fallback;
}

const char *argument_required_string(Arguments arguments, const char *name) {
    argument_require(arguments, name);
    return argument_string(arguments, name, "");
}

int argument_required_integer(Arguments arguments, const char *name) {
    argument_require(arguments, name);
    return argument_integer(arguments, name, 0);
}

Arguments argument_object(Arguments arguments, const char *name) {
    return argument_item(arguments, read_member(arguments, name, is_object, "an object"));
}

const cJSON *argument_objects(Arguments arguments, const char *name) {
    return read_member(arguments, name, is_array_of_objects, "an array of objects");
}

const cJSON *argument_strings(Arguments arguments, const char *name) {
    return read_member(arguments, name, is_array_of_strings, "an array of strings");
}

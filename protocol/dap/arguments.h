/* Typed, case-sensitive readers of a request's arguments. Any thread may call them.
 *
 * A member that is missing or null gives the fallback. One of the wrong type gives it too, and
 * describes the mistake in `error` unless an earlier one is there. So a handler reads all that it
 * needs, and checks once:
 *
 *     Arguments arguments = arguments_of(request, &error);
 *     const char *expression = argument_required_string(arguments, "expression");
 *     int frame = argument_integer(arguments, "frameId", 0);
 *     if (arguments_failed(arguments)) ...
 */
#ifndef MOONSTEP_DAP_ARGUMENTS_H
#define MOONSTEP_DAP_ARGUMENTS_H

#include "dap/message.h"

typedef struct Arguments {
    const cJSON *object; /* NULL when absent, which reads as an empty object. */
    Text *error;
} Arguments;

Arguments arguments_of(const cJSON *request, Text *error);

static inline bool arguments_failed(Arguments arguments) {
    return arguments.error->length > 0 || arguments.error->failed;
}

bool argument_is_present(Arguments arguments, const char *name);

/* As argument_is_present, but absence is an error. */
bool argument_require(Arguments arguments, const char *name);

const char *argument_string(Arguments arguments, const char *name, const char *fallback);
bool argument_boolean(Arguments arguments, const char *name, bool fallback);

/* A whole number that fits 32 bits; the same and not negative; one that a double holds exactly. */
int argument_integer(Arguments arguments, const char *name, int fallback);
int argument_count(Arguments arguments, const char *name, int fallback);
int64_t argument_wide_integer(Arguments arguments, const char *name, int64_t fallback);

/* After an error these give "" and 0. */
const char *argument_required_string(Arguments arguments, const char *name);
int argument_required_integer(Arguments arguments, const char *name);

/* A nested object, whose mistakes go to the same error. */
Arguments argument_object(Arguments arguments, const char *name);

/* An array for cJSON_ArrayForEach, or NULL. Every item is checked to be of the one type. */
const cJSON *argument_objects(Arguments arguments, const char *name);
const cJSON *argument_strings(Arguments arguments, const char *name);

/* The reader for one item of argument_objects. */
static inline Arguments argument_item(Arguments arguments, const cJSON *item) {
    return (Arguments){item, arguments.error};
}

#endif

/* cJSON, made safe against its traps: names that ignore case, strings cut at NUL, invalid UTF-8,
 * trailing garbage, and the program's locale. Any thread may call these. */
#ifndef MOONSTEP_DAP_JSON_H
#define MOONSTEP_DAP_JSON_H

#include <cJSON.h>
#include <stdint.h>

#include "text/text.h"

/* cJSON leaves out a member for which it has no memory, and goes on. Once the first of these has
 * been called, the second says whether that has happened on this thread since it was last asked.
 * The first sets cJSON's allocator, so it is only for a private copy of the library. */
void json_watch_memory(void);
bool json_take_memory_failure(void);

/* Whether `value` is a whole number that a double holds exactly. */
bool json_is_integer(const cJSON *value);

/* Lenient, case-sensitive readers of any object, which may be NULL. A member that is missing or of
 * another type gives NULL, the fallback, or false. Requests are read with dap/arguments.h. */
const cJSON *json_member(const cJSON *object, const char *name);
const char *json_string(const cJSON *object, const char *name, const char *fallback);
int64_t json_integer(const cJSON *object, const char *name, int64_t fallback);
bool json_is_true(const cJSON *object, const char *name);

/* Adds a string member made by text_append_utf8, so that a NUL does not cut it. */
void json_add_bytes(cJSON *object, const char *name, const char *bytes, size_t length);

/* Adds a member, or frees it when memory is short. */
void json_add(cJSON *object, const char *name, cJSON *item);

/* The same under a name that lasts, and so is not copied. */
void json_add_named(cJSON *object, const char *name, cJSON *item);

/* Adds a number that is only to be printed, under a name that lasts. cJSON would print it by way of
 * a double, which takes ten times as long. */
void json_add_integer(cJSON *object, const char *name, int integer);

/* Adds an empty object to an array, and gives it. */
cJSON *json_append_object(cJSON *array);

/* Appends compact JSON that is valid UTF-8 whatever the strings hold, in any locale. */
void json_print(Text *text, const cJSON *value);

/* Takes over a tree, and gives one node that prints the same, and is cheaper to copy and print. */
cJSON *json_printed(cJSON *value);

/* Parses JSON that holds at most `value_limit` values, in any locale. Gives NULL and a reason for
 * anything else. Where cJSON would cut a string short or give up over one character (NUL, a bad or
 * unpaired \u escape), it gives the tree with U+FFFD there, and a reason too. */
cJSON *json_parse(const char *bytes, size_t length, size_t value_limit, Text *reason);

enum {
    /* Parsing and freeing recurse. Real messages are under ten deep. */
    JSON_DEPTH_LIMIT = 64,
};

#endif

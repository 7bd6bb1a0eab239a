/* One line of text for any Lua value, in bounded time and as valid UTF-8.
 *
 * The only code that a preview runs is a __tostring that changes nothing. Only the OS
 * thread that is running the state may call these, on a spare coroutine in protected mode.
 */
#ifndef MOONSTEP_CORE_EVALUATE_PREVIEW_H
#define MOONSTEP_CORE_EVALUATE_PREVIEW_H

#include "core/evaluate/evaluator.h"

enum {
    /* Bytes of a string that are shown, unless the client asks for more. */
    PREVIEW_STRING_LIMIT = 256,
};

/* A table's size, as far as a preview has counted it. */
typedef struct TableSize {
    int indexed;
    int named;
    bool is_complete; /* Otherwise there may be more named keys. */
} TableSize;

/* The settings of the previews in one response, and the work that they may still do. */
typedef struct Preview {
    const Evaluator *evaluator;
    bool hex;
    bool raw;
    bool is_asked; /* For a log message, which must not turn raw after many hits. */
    Encoding encoding;
    size_t string_limit;
    int keys_left;
    long instructions_left;
    TableSize size;    /* Of the last value, if it was a table. */
    bool is_formatted; /* Its __tostring gave its text. */
} Preview;

Preview preview_create(const Evaluator *evaluator);

void preview_value(Preview *preview, Text *text, lua_State *thread, int index);

/* Pushes what the value's __tostring gives, if it has one that changes nothing. */
bool preview_push_formatted(Preview *preview, lua_State *thread, int index);

/* A few characters, as inside the preview of a table. It runs nothing. */
void preview_brief(const Preview *preview, Text *text, lua_State *thread, int index);

/* A key as it stands in a constructor: `name` or `["any value"]`. Different keys give different
 * text. Returns whether Lua can read it back. */
bool preview_key(const Evaluator *evaluator, Text *text, lua_State *thread, int index);

/* The shortest text that reads back as exactly this number. */
void preview_number(Text *text, lua_State *thread, int index);

/* Whether the number is an integer, or stands for one in a Lua that has none. */
bool preview_is_integer(lua_State *thread, int index);

/* FILE:LINE without directories, from a record filled with "S". */
void preview_position(Text *text, const lua_Debug *record, int line);

#endif

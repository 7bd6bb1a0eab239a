#include "core/evaluate/preview.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/common/rebuilt.h"
#include "core/evaluate/cdata.h"
#include "core/evaluate/keys.h"
#include "core/evaluate/read_only.h"
#include "core/stack/activation.h"
#include "platform/c_locale.h"
#include "platform/files.h"
#include "syntax/tokens.h"
#include "text/encoding.h"

enum {
    BRIEF_STRING_LIMIT = 24,
    /* A table's preview takes no further entry once it is this wide. */
    TABLE_WIDTH = 80,
    /* The named keys from which a preview picks the first few. */
    SAMPLED_KEY_LIMIT = 64,
    /* Named keys come after the sequence, so counting them means walking all of it. */
    COUNTED_SEQUENCE_LIMIT = 10 * 1000,
    /* Keys counted for one response, which every step repeats: a few milliseconds. */
    COUNTED_KEY_LIMIT = 50 * 1000,
    /* For one __tostring, and for all of those in one response. */
    FORMATTER_INSTRUCTIONS = 100 * 1000,
    FORMATTER_MILLISECONDS = 250,
    RESPONSE_INSTRUCTIONS = 1000 * 1000,
    /* How far down a coroutine's stack to look for a line of Lua. */
    POSITION_LEVEL_LIMIT = 8,
};

Preview preview_create(const Evaluator *evaluator) {
    return (Preview){
        .evaluator = evaluator,
        .raw = evaluator->shows_raw_values,
        .encoding = evaluator->encoding,
        .string_limit = PREVIEW_STRING_LIMIT,
        .keys_left = COUNTED_KEY_LIMIT,
        .instructions_left = RESPONSE_INSTRUCTIONS,
    };
}

bool preview_is_integer(lua_State *thread, int index) {
    if (COMPAT_HAS_INTEGERS) {
        return compat_is_integer(thread, index);
    }
    double number = lua_tonumber(thread, index);
    return fabs(number) <= 0x1p53 && number == (double)(int64_t)number &&
           (number != 0 || !signbit(number));
}

static void append_float(Text *text, double number) {
    if (isnan(number)) {
        text_append_string(text, "nan");
        return;
    }
    char digits[32];
    Locale locale = c_locale_enter();
    for (int precision = 15; precision <= 17; precision++) {
        (void)snprintf(digits, sizeof digits, "%.*g", precision, number);
        if (strtod(digits, NULL) == number) {
            break;
        }
    }
    c_locale_leave(locale);
    text_append_string(text, digits);
    if (!strpbrk(digits, ".ei")) {
        text_append_string(text, ".0");
    }
}

void preview_number(Text *text, lua_State *thread, int index) {
    if (preview_is_integer(thread, index)) {
        text_format(text, "%" PRId64, (int64_t)lua_tointeger(thread, index));
    } else {
        append_float(text, lua_tonumber(thread, index));
    }
}

static void append_hex_number(Text *text, lua_State *thread, int index) {
    if (!preview_is_integer(thread, index)) {
        text_format(text, "%a", (double)lua_tonumber(thread, index));
        return;
    }
    /* Only real integers wrap around when they are read back. */
    int64_t integer = lua_tointeger(thread, index);
    bool has_sign = integer < 0 && !COMPAT_HAS_INTEGERS;
    text_format(text, "%s0x%" PRIx64, has_sign ? "-" : "",
                (uint64_t)(has_sign ? -integer : integer));
}

/* Returns whether the string was cut. */
static bool append_string(Text *text, const Encoding *encoding, lua_State *thread, int index,
                          size_t limit) {
    size_t length;
    const char *bytes = lua_tolstring(thread, index, &length);
    text_append_decoded_quoted(text, encoding, bytes,
                               encoding_prefix_length(encoding, bytes, length, limit));
    if (length > limit) {
        text_append_string(text, "…");
    }
    return length > limit;
}

/* Appends a string that is not a value of its own, such as the result of __tostring. */
static void append_label(Text *text, const Encoding *encoding, lua_State *thread, size_t limit) {
    size_t length;
    const char *bytes = lua_tolstring(thread, -1, &length);
    text_append_decoded(text, encoding, bytes,
                        encoding_prefix_length(encoding, bytes, length, limit));
    if (length > limit) {
        text_append_string(text, "…");
    }
}

static bool append_class_name(Text *text, lua_State *thread, int index) {
    if (!luaL_getmetafield(thread, index, "__name")) {
        return false;
    }
    bool is_name = lua_type(thread, -1) == LUA_TSTRING;
    if (is_name) {
        append_label(text, &(Encoding){0}, thread, PREVIEW_STRING_LIMIT);
    }
    lua_pop(thread, 1);
    return is_name;
}

static void append_address(Text *text, lua_State *thread, int index) {
    if (rebuilt_describe_cdata(thread, index, text)) {
        return;
    }
    if (!append_class_name(text, thread, index)) {
        text_append_string(text, luaL_typename(thread, index));
    }
    text_format(text, ": 0x%" PRIx64, rebuilt_address(thread, index));
}

void preview_brief(const Preview *preview, Text *text, lua_State *thread, int index) {
    int type = lua_type(thread, index);
    if (type == LUA_TBOOLEAN) {
        text_append_string(text, lua_toboolean(thread, index) ? "true" : "false");
    } else if (type == LUA_TNUMBER && preview->hex) {
        append_hex_number(text, thread, index);
    } else if (type == LUA_TNUMBER) {
        preview_number(text, thread, index);
    } else if (type == LUA_TSTRING) {
        append_string(text, &preview->encoding, thread, index, BRIEF_STRING_LIMIT);
    } else if (type == LUA_TTABLE) {
        text_append_string(text, "{…}");
    } else {
        text_append_string(text, lua_typename(thread, type));
    }
}

static bool append_key(Text *text, const Encoding *encoding, lua_State *thread, int index,
                       size_t string_limit) {
    int type = lua_type(thread, index);
    size_t length = 0;
    const char *bytes = type == LUA_TSTRING ? lua_tolstring(thread, index, &length) : NULL;
    if (bytes && length <= string_limit && tokens_is_name(bytes, length)) {
        text_append(text, bytes, length);
        return true;
    }
    bool is_readable =
        type == LUA_TBOOLEAN || (type == LUA_TNUMBER && isfinite(lua_tonumber(thread, index)));
    text_append_string(text, "[");
    if (bytes) {
        is_readable = !append_string(text, encoding, thread, index, string_limit);
    } else if (type == LUA_TNUMBER || type == LUA_TBOOLEAN) {
        preview_brief(&(Preview){0}, text, thread, index);
    } else {
        append_address(text, thread, index);
    }
    text_append_string(text, "]");
    return is_readable;
}

bool preview_key(const Evaluator *evaluator, Text *text, lua_State *thread, int index) {
    bool is_readable = append_key(text, &evaluator->encoding, thread, index, PREVIEW_STRING_LIMIT);
    if (!is_readable && lua_type(thread, index) == LUA_TSTRING) {
        text_format(text, " at %p", (const void *)lua_tostring(thread, index));
    }
    return is_readable;
}

static TableSize measure(Preview *preview, lua_State *thread, int table) {
    TableSize size = {.indexed = keys_sequence_length(thread, table)};
    int limit = preview->keys_left > SAMPLED_KEY_LIMIT ? preview->keys_left : SAMPLED_KEY_LIMIT;
    if (size.indexed > COUNTED_SEQUENCE_LIMIT) {
        return size;
    }
    size.named = keys_count(thread, table, limit);
    size.is_complete = size.named < limit;
    preview->keys_left = limit - size.indexed - size.named;
    return size;
}

/* Appends entries while they fit, and gives their number. */
static int append_entries(const Preview *preview, Text *text, lua_State *thread, int table) {
    TableSize size = preview->size;
    size_t end = text->length + TABLE_WIDTH;
    int shown = 0;
    for (; shown < size.indexed && text->length < end && !text->failed; shown++) {
        text_append_string(text, shown ? ", " : "");
        lua_rawgeti(thread, table, shown + 1);
        preview_brief(preview, text, thread, -1);
        lua_pop(thread, 1);
    }
    if (size.named == 0 || text->length >= end) {
        return shown;
    }

    int limit = size.named < SAMPLED_KEY_LIMIT ? size.named : SAMPLED_KEY_LIMIT;
    int count = keys_push_sorted(thread, table, limit, KEYS_PLAIN);
    for (int position = 1; position <= count && text->length < end; position++, shown++) {
        text_append_string(text, shown ? ", " : "");
        lua_rawgeti(thread, -1, position);
        append_key(text, &preview->encoding, thread, -1, BRIEF_STRING_LIMIT);
        text_append_string(text, " = ");
        lua_rawget(thread, table);
        preview_brief(preview, text, thread, -1);
        lua_pop(thread, 1);
    }
    lua_pop(thread, 1);
    return shown;
}

static void append_table(const Preview *preview, Text *text, lua_State *thread, int table) {
    TableSize size = preview->size;
    if (append_class_name(text, thread, table)) {
        text_append_string(text, " ");
    }
    text_append_string(text, "{");
    if (append_entries(preview, text, thread, table) == size.indexed + size.named) {
        text_append_string(text, "}");
    } else if (size.named == 0) {
        text_format(text, ", …} (length %d)", size.indexed);
    } else {
        text_format(text, ", …} (%s%d entries)", size.is_complete ? "" : "at least ",
                    size.indexed + size.named);
    }
}

void preview_position(Text *text, const lua_Debug *record, int line) {
    const char *name =
        record->source[0] == '@' ? files_base_name(record->short_src) : record->short_src;
    text_append_utf8(text, name, strlen(name));
    if (line > 0) {
        text_format(text, ":%d", line);
    }
}

static void append_function(Text *text, lua_State *thread, int index) {
    if (lua_iscfunction(thread, index)) {
        append_address(text, thread, index);
        text_append_string(text, " (C)");
        return;
    }
    lua_pushvalue(thread, index);
    text_append_string(text, "function");
    const char *parameter;
    int count = 0;
    while ((parameter = compat_parameter_name(thread, count + 1))) {
        text_format(text, "%s%s", count++ ? ", " : "(", parameter);
    }
    text_append_string(text, count ? ") at " : " at ");
    lua_Debug record;
    lua_getinfo(thread, ">S", &record);
    preview_position(text, &record, record.linedefined);
}

static const char *coroutine_status(const Preview *preview, lua_State *coroutine) {
    lua_Debug record;
    Frame top;
    if (lua_status(coroutine) != LUA_OK) {
        return lua_status(coroutine) == LUA_YIELD ? "suspended" : "failed";
    }
    if (stack_top_frame(preview->evaluator->stack, &top) && top.thread == coroutine) {
        return "running";
    }
    if (lua_getstack(coroutine, 0, &record)) {
        return "normal";
    }
    const Debuggee *debuggee = preview->evaluator->debuggee;
    if (debuggee->main_thread == coroutine ||
        compat_main_thread(debuggee->spare_thread) == coroutine) {
        return "main";
    }
    return lua_gettop(coroutine) > 0 ? "not started" : "dead";
}

static void append_coroutine(const Preview *preview, Text *text, lua_State *thread, int index) {
    Frame frame = {lua_tothread(thread, index), 0};
    append_address(text, thread, index);
    text_format(text, " (%s", coroutine_status(preview, frame.thread));
    Activation activation;
    for (; frame.level < POSITION_LEVEL_LIMIT && activation_open(&activation, frame);
         frame.level++) {
        if (activation.record.currentline > 0) {
            text_append_string(text, " at ");
            preview_position(text, &activation.record, activation.record.currentline);
            break;
        }
    }
    text_append_string(text, ")");
}

bool preview_push_formatted(Preview *preview, lua_State *thread, int index) {
    int top = lua_gettop(thread);
    if (preview->raw || preview->instructions_left <= 0 ||
        !luaL_getmetafield(thread, index, "__tostring")) {
        return false;
    }
    lua_pushvalue(thread, index);
    ReadOnlyRun run = {FORMATTER_INSTRUCTIONS, FORMATTER_MILLISECONDS,
                       .is_asked = preview->is_asked};
    int status = read_only_call(preview->evaluator->debuggee->engine, thread, 1, &run);
    preview->instructions_left -= FORMATTER_INSTRUCTIONS - run.instructions_left;
    lua_settop(thread, top + 1);
    bool is_formatted = status == LUA_OK && lua_type(thread, -1) == LUA_TSTRING;
    lua_settop(thread, top + is_formatted);
    return is_formatted;
}

static bool append_formatted(Preview *preview, Text *text, lua_State *thread, int index) {
    preview->is_formatted = preview_push_formatted(preview, thread, index);
    if (preview->is_formatted) {
        append_label(text, &preview->encoding, thread, preview->string_limit);
        lua_pop(thread, 1);
    }
    return preview->is_formatted;
}

static void append_cdata(Text *text, lua_State *thread, int index) {
    const void *address = lua_topointer(thread, index);
    cdata_is_pointer(thread, index, &address);
    text_format(text, "cdata<%s>: ", cdata_push_type_name(thread, index));
    lua_pop(thread, 1);
    if (address) {
        text_format(text, "0x%" PRIxPTR, (uintptr_t)address);
    } else {
        text_append_string(text, "NULL");
    }
}

void preview_value(Preview *preview, Text *text, lua_State *thread, int index) {
    luaL_checkstack(thread, LUA_MINSTACK, NULL);
    index = compat_absolute_index(thread, index);
    switch (lua_type(thread, index)) {
    case LUA_TNIL:
    case LUA_TBOOLEAN:
    case LUA_TNUMBER:
        preview_brief(preview, text, thread, index);
        break;
    case LUA_TSTRING:
        if (append_string(text, &preview->encoding, thread, index, preview->string_limit)) {
            text_format(text, " (%zu bytes)", compat_raw_length(thread, index));
        }
        break;
    case LUA_TTABLE:
        preview->size = measure(preview, thread, index);
        if (!append_formatted(preview, text, thread, index)) {
            append_table(preview, text, thread, index);
        }
        break;
    case LUA_TFUNCTION:
        append_function(text, thread, index);
        break;
    case LUA_TTHREAD:
        append_coroutine(preview, text, thread, index);
        break;
    case COMPAT_TYPE_CDATA:
        if (!append_formatted(preview, text, thread, index)) {
            append_cdata(text, thread, index);
        }
        break;
    default:
        if (!append_formatted(preview, text, thread, index)) {
            append_address(text, thread, index);
        }
    }
}

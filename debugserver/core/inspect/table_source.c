#include "core/inspect/table_source.h"

#include <limits.h>
#include <string.h>

#include "core/evaluate/evaluate.h"
#include "core/evaluate/keys.h"
#include "syntax/tokens.h"

enum {
    MEGABYTE_LIMIT = 16,
    SIZE_LIMIT = MEGABYTE_LIMIT << 20,
    /* Lua reads no more than about 200 constructors inside each other. */
    DEPTH_LIMIT = 100,
    INDENT = 2,
};

typedef struct SourceWriter {
    Preview preview;
    Text *text;
    lua_State *thread;
    int line;
    bool is_cut;
    int depth;
    struct {
        const void *table;
        int line;
    } open[DEPTH_LIMIT];
} SourceWriter;

static void write_value(SourceWriter *writer, int index);

static void start_line(SourceWriter *writer) {
    char *line = text_extend(writer->text, 1 + (size_t)writer->depth * INDENT);
    if (line) {
        line[0] = '\n';
        memset(line + 1, ' ', (size_t)writer->depth * INDENT);
    }
    writer->line++;
}

/* The line on which the value starts, if it is a table that is being written, or else 0. */
static int find_open(const SourceWriter *writer, int index) {
    for (int level = 0; level < writer->depth; level++) {
        if (writer->open[level].table == lua_topointer(writer->thread, index)) {
            return writer->open[level].line;
        }
    }
    return 0;
}

static bool has_source(const SourceWriter *writer, int index) {
    int type = lua_type(writer->thread, index);
    if (type == LUA_TTABLE) {
        return writer->depth < DEPTH_LIMIT && !find_open(writer, index);
    }
    return type == LUA_TNIL || type == LUA_TBOOLEAN || type == LUA_TNUMBER || type == LUA_TSTRING;
}

/* For a comment, which a line break would end. */
static void describe(SourceWriter *writer, int index) {
    Text *text = writer->text;
    size_t start = text->length;
    if (!lua_istable(writer->thread, index) || has_source(writer, index)) {
        preview_value(&writer->preview, text, writer->thread, index);
    } else if (find_open(writer, index)) {
        text_format(text, "cycle: the table that starts on line %d", find_open(writer, index));
    } else {
        text_format(text, "a table past the limit of %d levels", DEPTH_LIMIT);
    }
    for (; start < text->length; start++) {
        if (text->bytes[start] == '\n' || text->bytes[start] == '\r') {
            text->bytes[start] = ' ';
        }
    }
}

static size_t string_length(lua_State *thread, int index) {
    return lua_type(thread, index) == LUA_TSTRING ? compat_raw_length(thread, index) : 0;
}

static void write_key(SourceWriter *writer, int key) {
    size_t length = string_length(writer->thread, key);
    if (length > 0 && tokens_is_name(lua_tostring(writer->thread, key), length)) {
        text_append(writer->text, lua_tostring(writer->thread, key), length);
    } else {
        text_append_string(writer->text, "[");
        write_value(writer, key);
        text_append_string(writer->text, "]");
    }
    text_append_string(writer->text, " = ");
}

/* Pops a key and its value. */
static void write_entry(SourceWriter *writer, bool is_item) {
    Text *text = writer->text;
    int value = lua_gettop(writer->thread);
    int key = value - 1;
    size_t strings = string_length(writer->thread, key) + string_length(writer->thread, value);
    start_line(writer);
    if (text->failed || text->length + strings > SIZE_LIMIT) {
        text_format(text, "-- cut here, at the limit of %d MB", MEGABYTE_LIMIT);
        writer->is_cut = true;
    } else if (!has_source(writer, key)) {
        text_append_string(text, "-- [");
        describe(writer, key);
        text_append_string(text, "] = ");
        describe(writer, value);
    } else {
        if (!is_item) {
            write_key(writer, key);
        }
        write_value(writer, value);
        text_append_string(text, ",");
        if (!has_source(writer, value)) {
            text_append_string(text, " -- ");
            describe(writer, value);
        }
    }
    lua_settop(writer->thread, key - 1);
}

static void write_table(SourceWriter *writer, int table) {
    lua_State *thread = writer->thread;
    luaL_checkstack(thread, LUA_MINSTACK, NULL);
    int first_line = writer->open[writer->depth].line = writer->line;
    writer->open[writer->depth++].table = lua_topointer(thread, table);
    text_append_string(writer->text, "{");
    int length = keys_sequence_length(thread, table);
    for (int position = 1; position <= length && !writer->is_cut; position++) {
        lua_pushinteger(thread, position);
        lua_rawgeti(thread, table, position);
        write_entry(writer, true);
    }
    int top = lua_gettop(thread);
    bool has_named = !writer->is_cut && keys_count(thread, table, 1) > 0;
    int count = has_named ? keys_push_sorted(thread, table, INT_MAX, KEYS_PLAIN) : 0;
    for (int position = 1; position <= count && !writer->is_cut; position++) {
        lua_rawgeti(thread, -1, position);
        lua_pushvalue(thread, -1);
        lua_rawget(thread, table);
        write_entry(writer, false);
    }
    lua_settop(thread, top);
    writer->depth--;
    if (writer->line > first_line) {
        start_line(writer);
    }
    text_append_string(writer->text, "}");
}

static void write_number(SourceWriter *writer, int index) {
    Text *text = writer->text;
    size_t start = text->length;
    preview_number(text, writer->thread, index);
    const char *digits = text_string(text) + start;
    const char *spelling = evaluate_spell_number(digits);
    if (spelling != digits) {
        text_truncate(text, start);
        text_append_string(text, spelling);
    }
}

static void write_value(SourceWriter *writer, int index) {
    lua_State *thread = writer->thread;
    if (!has_source(writer, index)) {
        text_append_string(writer->text, "nil");
    } else if (lua_istable(thread, index)) {
        write_table(writer, index);
    } else if (lua_type(thread, index) == LUA_TNUMBER) {
        write_number(writer, index);
    } else if (lua_type(thread, index) == LUA_TSTRING) {
        text_append_decoded_quoted(writer->text, &writer->preview.encoding,
                                   lua_tostring(thread, index), string_length(thread, index));
    } else {
        preview_brief(&writer->preview, writer->text, thread, index);
    }
}

void table_source_append(const Preview *preview, Text *text, lua_State *thread, int index) {
    SourceWriter writer = {.preview = *preview, .text = text, .thread = thread, .line = 1};
    writer.preview.string_limit = PREVIEW_STRING_LIMIT;
    write_table(&writer, compat_absolute_index(thread, index));
}

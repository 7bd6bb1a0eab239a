/* Writes a path as an expression, and after it where its first name is found:
 * `cache.items (upvalue of package.loaded.shop.add)`. All that comes from the file is escaped. */
#include <inttypes.h>

#include "leaks/graph.h"
#include "text/encoding.h"

enum {
    NAME_LIMIT = 80,
    /* A longer path keeps half of these at each end. */
    STEP_LIMIT = 16,
};

typedef struct PathWriter {
    const HeapGraph *graph;
    Text expression;
    Text scope;
    bool is_globals; /* The expression is _G, whose fields need no prefix. */
    bool is_nested;  /* It names the table of an ephemeron in another path. */
    HeapStep step;
    uint32_t ordinal;
} PathWriter;

static void write_path(PathWriter *writer, HeapStep last);

static void append_name(Text *text, SavedText name) {
    size_t length = utf8_prefix_length(name.bytes, name.length, NAME_LIMIT);
    text_append_escaped(text, name.bytes, length);
    text_append_string(text, length < name.length ? "..." : "");
}

static bool is_identifier(SavedText text) {
    static const char *const keywords[] = {
        "and",      "break",  "do",   "else", "elseif", "end",   "false", "for",
        "function", "goto",   "if",   "in",   "local",  "nil",   "not",   "or",
        "repeat",   "return", "then", "true", "until",  "while",
    };
    bool is_name = text.length > 0 && text.length <= NAME_LIMIT;
    for (size_t index = 0; is_name && index < text.length; index++) {
        char byte = text.bytes[index];
        is_name = byte == '_' || (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
                  (index > 0 && byte >= '0' && byte <= '9');
    }
    for (size_t index = 0; is_name && index < COUNT_OF(keywords); index++) {
        is_name = !saved_text_is(text, keywords[index]);
    }
    return is_name;
}

static void append_address(const HeapRecords *records, Text *text, RecordId record) {
    text_format(text, "%s: 0x%" PRIx64, record_type_name(record_kind(records, record)),
                record_identity(records, record));
}

static void append_key(const HeapRecords *records, Text *text, SavedValue key) {
    if (key.type == SAVED_STRING) {
        text_append_string(text, "\"");
        append_name(text, snapshot_text(records->snapshot, key));
        text_append_string(text, "\"");
    } else if (key.type == SAVED_INTEGER) {
        text_format(text, "%" PRId64, key.integer);
    } else if (key.type == SAVED_FLOAT) {
        text_format(text, "%.17g", key.number);
    } else if (key.type == SAVED_BOOLEAN) {
        text_append_string(text, key.boolean ? "true" : "false");
    } else if (key.type == SAVED_POINTER) {
        text_format(text, "userdata: 0x%" PRIx64, key.pointer);
    } else {
        append_address(records, text, record_of_value(records, key));
    }
}

/* As in "ship at orders.lua:17". */
static void append_frame(const Snapshot *snapshot, Text *text, const SavedFrame *frame) {
    SavedObject function = snapshot_object(snapshot, frame->function.index);
    bool is_lua = function.kind == SAVED_LUA_FUNCTION;
    SavedCode code = is_lua ? snapshot_code(snapshot, function.code) : (SavedCode){0};
    if (is_lua && code.first_line == 0) {
        text_append_string(text, "the main chunk");
    } else if (frame->name.type == SAVED_STRING) {
        append_name(text, snapshot_text(snapshot, frame->name));
    } else {
        text_append_string(text, is_lua ? "a function" : "a C function");
    }
    if (is_lua) {
        SavedText name = snapshot_source(snapshot, code.source).name;
        size_t start = name.length > 0 && (name.bytes[0] == '@' || name.bytes[0] == '=');
        for (size_t index = start; index < name.length && name.bytes[0] == '@'; index++) {
            start = name.bytes[index] == '/' || name.bytes[index] == '\\' ? index + 1 : start;
        }
        text_append_string(text, " at ");
        append_name(text, (SavedText){name.bytes + start, name.length - start});
        text_format(text, ":%d", frame->line);
    }
}

/* ---- Steps ---- */

static void replace_text(Text *text, Text *replacement) {
    replacement->failed |= text->failed;
    text_free(text);
    *text = *replacement;
}

static void surround(PathWriter *writer, const char *before, const char *after) {
    Text whole = {0};
    text_format(&whole, "%s%s%s", before, text_string(&writer->expression), after);
    replace_text(&writer->expression, &whole);
}

/* Takes over `scope`, and leaves the expression empty. */
static void enter_scope(PathWriter *writer, Text *scope) {
    if (writer->scope.length > 0) {
        text_format(scope, ", %s", text_string(&writer->scope));
    }
    replace_text(&writer->scope, scope);
    text_truncate(&writer->expression, 0);
}

static void write_root(PathWriter *writer, SavedText name) {
    static const char *const roots[][2] = {
        {"globals", "_G"},
        {"loaded", "package.loaded"},
        {"registry", "debug.getregistry()"},
        {"string metatable", "getmetatable(\"\")"},
        {"main", "(the main coroutine)"},
        {"running", "(the running coroutine)"},
        {"resumer", "(a waiting coroutine)"},
    };
    for (size_t index = 0; index < COUNT_OF(roots); index++) {
        if (saved_text_is(name, roots[index][0])) {
            text_append_string(&writer->expression, roots[index][1]);
            writer->is_globals = index == 0;
            return;
        }
    }
    append_name(&writer->expression, name);
    surround(writer, "(the ", ")");
}

static void write_field(PathWriter *writer, SavedValue key, bool is_global) {
    const HeapRecords *records = &writer->graph->records;
    SavedText name = snapshot_text(records->snapshot, key);
    if (!is_identifier(name)) {
        text_append_string(&writer->expression, "[");
        append_key(records, &writer->expression, key);
        text_append_string(&writer->expression, "]");
        return;
    }
    if (is_global) {
        text_truncate(&writer->expression, 0);
    }
    text_format(&writer->expression, "%s%.*s", is_global ? "" : ".", (int)name.length, name.bytes);
}

/* The path so far is the key's. */
/* NOLINTNEXTLINE(misc-no-recursion): a nested path nests no other. */
static void write_ephemeron(PathWriter *writer) {
    const HeapNode *holder = &writer->graph->nodes[writer->step.holder];
    PathWriter table = {.graph = writer->graph, .is_nested = true};
    if (writer->is_nested) {
        append_address(&writer->graph->records, &table.expression, holder->record);
        surround(&table, "(", ")");
    } else {
        write_path(&table, holder->step);
    }
    text_append_string(&table.expression, "[");
    surround(writer, text_string(&table.expression), "]");
    if (table.scope.length > 0) {
        text_append_string(&table.scope, writer->scope.length > 0 ? "; " : "");
        text_append_string(&table.scope, text_string(&writer->scope));
        replace_text(&writer->scope, &table.scope);
    } else {
        text_free(&table.scope);
    }
    text_free(&table.expression);
}

static void write_upvalue(PathWriter *writer, SavedValue key) {
    SavedText name = snapshot_text(writer->graph->records.snapshot, key);
    Text scope = {0};
    text_format(&scope, "upvalue of %s", text_string(&writer->expression));
    enter_scope(writer, &scope);
    if (key.type == SAVED_INTEGER) {
        text_format(&writer->expression, "(upvalue %" PRId64 ")", key.integer);
    } else if (name.length == 0) {
        text_append_string(&writer->expression, "(no name)");
    } else {
        append_name(&writer->expression, name);
    }
}

static void write_local(PathWriter *writer, const HeapReference *reference) {
    const Snapshot *snapshot = writer->graph->records.snapshot;
    Text scope = {0};
    text_append_string(&scope, reference->kind == REFERENCE_STACK ? "running as " : "local of ");
    append_frame(snapshot, &scope, reference->frame);
    if (writer->graph->nodes[writer->step.holder].step.parent != 0) {
        text_format(&scope, ", in %s", text_string(&writer->expression));
    }
    enter_scope(writer, &scope);
    if (reference->kind == REFERENCE_LOCAL) {
        append_name(&writer->expression, snapshot_text(snapshot, reference->key));
    } else if (reference->kind == REFERENCE_VARARG) {
        text_format(&writer->expression, "select(%" PRId64 ", ...)", reference->key.integer);
    } else {
        text_append_string(&writer->expression, "(function)");
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): a nested path nests no other. */
static bool write_if_chosen(void *context, const HeapReference *reference) {
    PathWriter *writer = context;
    if (writer->ordinal++ != writer->step.ordinal) {
        return true;
    }
    bool is_global = writer->is_globals;
    writer->is_globals = false;
    if (reference->is_ephemeral) {
        write_ephemeron(writer);
    } else if (reference->frame) {
        write_local(writer, reference);
    } else if (reference->kind == REFERENCE_ROOT) {
        write_root(writer, reference->root);
    } else if (reference->kind == REFERENCE_FIELD) {
        write_field(writer, reference->key, is_global);
    } else if (reference->kind == REFERENCE_UPVALUE) {
        write_upvalue(writer, reference->key);
    } else if (reference->kind == REFERENCE_USER_VALUE) {
        surround(writer, "debug.getuservalue(", "");
        text_format(&writer->expression, ", %" PRId64 ")", reference->key.integer);
    } else if (reference->kind != REFERENCE_INTERNAL) {
        static const char *const openings[] = {
            [REFERENCE_KEY] = "(a key of ",
            [REFERENCE_METATABLE] = "getmetatable(",
            [REFERENCE_ENVIRONMENT] = "getfenv(",
            [REFERENCE_STACK] = "(on the stack of ",
        };
        surround(writer, openings[reference->kind], ")");
    }
    return false;
}

/* NOLINTNEXTLINE(misc-no-recursion): a nested path nests no other. */
static void write_path(PathWriter *writer, HeapStep last) {
    const HeapNode *nodes = writer->graph->nodes;
    uint32_t length = 1;
    for (HeapStep step = last; step.parent != 0; step = nodes[step.parent].step) {
        length++;
    }
    uint32_t skipped = length > STEP_LIMIT ? length - STEP_LIMIT : 0;
    HeapStep steps[STEP_LIMIT] = {0};
    for (uint32_t place = length; place-- > 0; last = nodes[last.parent].step) {
        if (place < STEP_LIMIT / 2 || place >= STEP_LIMIT / 2 + skipped) {
            steps[place < STEP_LIMIT / 2 ? place : place - skipped] = last;
        }
    }
    for (uint32_t place = 0; place < length - skipped; place++) {
        if (place == STEP_LIMIT / 2 && skipped > 0) {
            text_format(&writer->expression, " --[[%" PRIu32 " more]] ", skipped);
        }
        writer->step = steps[place];
        writer->ordinal = 0;
        record_visit(&writer->graph->records, nodes[steps[place].holder].record, write_if_chosen,
                     writer);
    }
}

void graph_append_path(const HeapGraph *graph, HeapStep step, Text *path) {
    PathWriter writer = {.graph = graph};
    write_path(&writer, step);
    text_append_string(path, text_string(&writer.expression));
    if (writer.scope.length > 0) {
        text_format(path, " (%s)", text_string(&writer.scope));
    }
    path->failed |= writer.expression.failed || writer.scope.failed;
    text_free(&writer.expression);
    text_free(&writer.scope);
}

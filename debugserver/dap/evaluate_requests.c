/* The requests that run or complete the user's text. */
#include <ctype.h>
#include <string.h>

#include "dap/handlers.h"
#include "dap/values.h"

static EvaluationContext read_context(Arguments arguments) {
    const char *context = argument_string(arguments, "context", "repl");
    if (strcmp(context, "clipboard") == 0 || strcmp(context, "variables") == 0) {
        return CONTEXT_CLIPBOARD;
    }
    if (strcmp(context, "hover") == 0) {
        return CONTEXT_HOVER;
    }
    return strcmp(context, "watch") == 0 ? CONTEXT_WATCH : CONTEXT_CONSOLE;
}

static EvaluationQuery read_query(Request *request) {
    Arguments arguments = request_arguments(request);
    EvaluationQuery query = {.text = argument_required_string(arguments, "expression")};
    query.frame_id = request_frame_id(request, NO_FRAME);
    query.format = values_read_format(request);
    query.context = read_context(arguments);
    /* VS Code fetches a lazy result unasked, but waits for a click on a lazy child. */
    query.nests_lazy_result = request->client->acts_like_vscode;
    return query;
}

static void add_exact_result(void *context, const ExactValue *result) {
    Request *request = context;
    values_fill_exact(request, json_append_object(request->list), result);
}

bool handle_evaluate(Request *request) {
    EvaluationQuery query = read_query(request);
    if (request_has_failed(request)) {
        return false;
    }
    if (query.format.is_exact) {
        request->list = cJSON_AddArrayToObject(request->body, "values");
    }
    ValueView result =
        inspector_evaluate(state_inspector(request->state), &query, add_exact_result, request);
    if (query.frame_id == NO_FRAME && query.context == CONTEXT_CONSOLE && !query.format.is_exact &&
        result.text && strcmp(result.text, "nil") == 0) {
        result.text = "nil -- only globals are seen, until you pause and select a frame";
    }
    values_add(request->client, request->body, "result", &result);
    if (result.is_lazy) {
        cJSON_AddTrueToObject(cJSON_AddObjectToObject(request->body, "presentationHint"), "lazy");
    }
    return !request_has_failed(request);
}

bool handle_set_expression(Request *request) {
    EvaluationQuery query = read_query(request);
    const char *expression = argument_required_string(request_arguments(request), "value");
    if (request_has_failed(request)) {
        return false;
    }
    ValueView value = inspector_assign(state_inspector(request->state), &query, expression);
    values_add(request->client, request->body, "value", &value);
    request->after_response = values_invalidate;
    return true;
}

/* ---- Completions ---- */

/* Editors count columns in different units. */
typedef enum ColumnUnit {
    UNIT_UTF16,
    UNIT_BYTE,
    UNIT_CHARACTER,
} ColumnUnit;

static int width_of(char byte, ColumnUnit unit) {
    if (unit == UNIT_BYTE) {
        return 1;
    }
    if ((byte & 0xC0) == 0x80) {
        return 0;
    }
    return unit == UNIT_UTF16 && (byte & 0xF8) == 0xF0 ? 2 : 1;
}

static int measure(const char *start, const char *end, ColumnUnit unit) {
    int width = 0;
    for (; start < end; start++) {
        width += width_of(*start, unit);
    }
    return width;
}

/* Gives NULL if the column is past the end or inside a character. */
static const char *find_column(const char *line, const char *end, int column, ColumnUnit unit) {
    for (; line < end && column >= width_of(*line, unit); line++) {
        column -= width_of(*line, unit);
    }
    return column == 0 ? line : NULL;
}

static bool is_path_byte(char byte) {
    return isalnum((unsigned char)byte) || byte == '_' || byte == '.' || byte == ':';
}

static bool ends_path(const char *line, const char *cursor) {
    const char *start = cursor;
    while (start > line && is_path_byte(start[-1])) {
        start--;
    }
    return start < cursor && !isdigit((unsigned char)*start) && !is_path_byte(*cursor);
}

/* The cursor is nearly always at the end of a path, which gives the unit away. The protocol's own
 * unit is tried first. */
static const char *find_cursor(const char *line, int column, ColumnUnit *unit) {
    const char *end = line + strcspn(line, "\r\n");
    for (*unit = UNIT_UTF16; *unit <= UNIT_CHARACTER; ++*unit) {
        const char *cursor = find_column(line, end, column, *unit);
        if (cursor && ends_path(line, cursor)) {
            return cursor;
        }
    }
    for (*unit = UNIT_UTF16; *unit <= UNIT_CHARACTER; ++*unit) {
        const char *cursor = find_column(line, end, column, *unit);
        if (cursor) {
            return cursor;
        }
    }
    *unit = UNIT_UTF16;
    return column < 0 ? line : end;
}

static const char *find_line(const char *text, int line) {
    for (; line > 1 && strchr(text, '\n'); line--) {
        text = strchr(text, '\n') + 1;
    }
    return text;
}

typedef struct CompletedLine {
    cJSON *targets;
    const char *start;
    const char *cursor;
    ColumnUnit unit;
    int first_column;
} CompletedLine;

static void add_completion(void *context, const char *prefix, const char *name, const char *kind) {
    const CompletedLine *line = context;
    cJSON *target = json_append_object(line->targets);
    cJSON_AddStringToObject(target, "label", name);
    cJSON_AddStringToObject(target, "type", kind);
    json_add_integer(target, "start",
                     measure(line->start, prefix, line->unit) + line->first_column);
    json_add_integer(target, "length", measure(prefix, line->cursor, line->unit));
}

bool handle_completions(Request *request) {
    Arguments arguments = request_arguments(request);
    const char *text = argument_required_string(arguments, "text");
    argument_require(arguments, "column");
    int column = argument_count(arguments, "column", 0);
    int line_number = request_line(request, argument_count(arguments, "line", 0));
    int frame_id = request_frame_id(request, NO_FRAME);
    if (request_has_failed(request)) {
        return false;
    }
    CompletedLine line = {.targets = cJSON_AddArrayToObject(request->body, "targets"),
                          .start = find_line(text, line_number),
                          .first_column = 1 + request->client->column_offset};
    line.cursor = find_cursor(line.start, column - line.first_column, &line.unit);
    inspector_complete(state_inspector(request->state), frame_id, line.start, line.cursor,
                       add_completion, &line);
    return true;
}

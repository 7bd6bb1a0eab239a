/* A report as lines for a person. */
#include "stacks/report.h"
#include "text/encoding.h"

static void format_place(const cJSON *frame, Text *text) {
    int line = (int)json_integer(frame, "line", 0);
    int first_line = (int)json_integer(frame, "lineDefined", 0);
    text_append_string(text, " at ");
    text_append_line(text, json_string(frame, "source", "?"));
    if (line > 0) {
        text_format(text, ":%d%s", line,
                    json_is_true(frame, "approximate") ? " (approximate)" : "");
    } else if (first_line > 0) {
        text_format(text, ":%d (its first line: the current one is not known)", first_line);
    }
    text_append_string(text, json_is_true(frame, "compiled") ? " (compiled)" : "");
}

static void format_frame(const cJSON *frame, int level, Text *text) {
    bool is_lua = json_member(frame, "source") != NULL;
    text_format(text, "    #%-2d ", level);
    text_append_line(text, json_string(frame, "name", "function"));
    if (is_lua) {
        format_place(frame, text);
    }
    text_append_string(text, is_lua ? "\n" : " [C]\n");
    const cJSON *local = NULL;
    cJSON_ArrayForEach(local, json_member(frame, "locals")) {
        text_append_string(text, "          ");
        text_append_line(text, json_string(local, "name", "?"));
        text_append_string(text, " = ");
        text_append_line(text, json_string(local, "value", "?"));
        text_append_string(text, "\n");
    }
    text_append_string(text, json_is_true(frame, "tailCalled") ? "        (tail calls)\n" : "");
}

static void format_coroutine(const cJSON *coroutine, Text *text) {
    if (json_is_true(coroutine, "main")) {
        text_append_string(text, "  main coroutine\n");
    } else {
        text_format(text, "  coroutine %s\n", json_string(coroutine, "address", "?"));
    }
    int level = 0;
    const cJSON *frame = NULL;
    cJSON_ArrayForEach(frame, json_member(coroutine, "frames")) {
        format_frame(frame, level++, text);
    }
}

void report_format(const cJSON *report, Text *text) {
    const cJSON *state = NULL;
    cJSON_ArrayForEach(state, json_member(report, "states")) {
        text_format(text, "%s, state %s\n", json_string(state, "lua", "?"),
                    json_string(state, "address", "?"));
        const cJSON *item = NULL;
        cJSON_ArrayForEach(item, json_member(state, "coroutines")) {
            format_coroutine(item, text);
        }
        cJSON_ArrayForEach(item, json_member(state, "notes")) {
            text_format(text, "  %s\n", item->valuestring);
        }
    }
}

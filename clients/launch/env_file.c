#include "launch/env_file.h"

#include <stdio.h>
#include <string.h>

#include "library/files.h"
#include "text/encoding.h"

enum {
    /* About what a system lets a whole environment be. */
    SIZE_LIMIT = 1 << 20,
};

static const char BLANKS[] = " \t";
static const char LINE_ENDS[] = "\r\n";

static bool read_text(const char *path, Text *text, Text *error) {
    int status = file_read_whole(path, SIZE_LIMIT, text);
    if (status < 0) {
        text_format(error, "cannot read the envFile %s: %s", path, uv_strerror(status));
    } else if (text->length > SIZE_LIMIT) {
        text_format(error, "the envFile %s is larger than %d MB", path, SIZE_LIMIT >> 20);
    } else if (strlen(text_string(text)) < text->length) {
        text_format(error, "the envFile %s has NUL bytes: save it as UTF-8, not UTF-16", path);
    }
    return error->length == 0;
}

/* Gives what follows the closing quote, or NULL. */
static const char *read_quoted(const char *next, Text *value) {
    char quote = *next++;
    for (; *next && *next != quote; next++) {
        if (quote == '"' && next[0] == '\\' && next[1] && strchr("n\"\\", next[1])) {
            next++;
            text_append(value, *next == 'n' ? "\n" : next, 1);
        } else if (next[0] != '\r' || next[1] != '\n') {
            text_append(value, next, 1);
        }
    }
    return *next ? next + 1 : NULL;
}

/* A comment starts only after a blank, so that a password may have a # in it. */
static const char *read_bare(const char *start, Text *value) {
    const char *end = start;
    while (!strchr(LINE_ENDS, *end) && !(*end == '#' && strchr(BLANKS, end[-1]))) {
        end++;
    }
    while (end > start && strchr(BLANKS, end[-1])) {
        end--;
    }
    text_append(value, start, (size_t)(end - start));
    return end;
}

/* Gives what follows the value, or NULL on a mistake. */
static const char *read_variable(const char *next, cJSON *variables) {
    static const char keyword[] = "export ";
    if (strncmp(next, keyword, strlen(keyword)) == 0) {
        next += strlen(keyword);
        next += strspn(next, BLANKS);
    }
    Text name = {0};
    Text value = {0};
    size_t length = strcspn(next, "= \t\r\n");
    text_append(&name, next, length);
    next += length + strspn(next + length, BLANKS);
    if (length > 0 && *next == '=') {
        next += 1 + strspn(next + 1, BLANKS);
        next = *next == '"' || *next == '\'' ? read_quoted(next, &value) : read_bare(next, &value);
        cJSON_DeleteItemFromObjectCaseSensitive(variables, text_string(&name));
        cJSON_AddStringToObject(variables, text_string(&name), text_string(&value));
    } else {
        next = NULL;
    }
    text_free(&name);
    text_free(&value);
    return next && strchr("#\r\n", next[strspn(next, BLANKS)]) ? next : NULL;
}

static int line_number(const char *text, const char *position) {
    int line = 1;
    for (; text < position; text++) {
        line += *text == '\n';
    }
    return line;
}

cJSON *env_file_read(const char *path, Text *error) {
    Text text = {0};
    cJSON *variables = read_text(path, &text, error) ? cJSON_CreateObject() : NULL;
    const char *next = text_string(&text);
    next += byte_order_mark_length(next, text.length);
    while (variables && *(next += strspn(next, " \t\r\n"))) {
        const char *end = *next == '#' ? next : read_variable(next, variables);
        if (end) {
            next = end + strcspn(end, LINE_ENDS);
        } else {
            /* The line is not quoted, since it may hold a secret. */
            text_format(error, "%s:%d: expected NAME=VALUE, with any quotes closed", path,
                        line_number(text_string(&text), next));
            cJSON_Delete(variables);
            variables = NULL;
        }
    }
    text_free(&text);
    return variables;
}

/* The stack, the selected frame, and source code. */
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "library/files.h"
#include "library/local_source.h"
#include "platform/files.h"
#include "terminal/commands.h"
#include "text/encoding.h"

enum {
    /* Lines on each side of a stop, and in one listing. */
    CONTEXT_LINES = 2,
    LISTED_LINES = 10,
    /* Frames in a backtrace that gives no count. */
    SHOWN_FRAMES = 100,
};

bool source_is_same(const cJSON *left, const cJSON *right) {
    return files_are_spelled_alike(json_string(left, "path", ""), json_string(right, "path", "")) &&
           json_integer(left, "sourceReference", 0) == json_integer(right, "sourceReference", 0);
}

const char *source_title(const cJSON *source) {
    const char *path = json_string(source, "path", NULL);
    if (!path) {
        return json_string(source, "name", "?");
    }
    char folder[FILENAME_MAX];
    size_t length = sizeof folder;
    const char *below = uv_cwd(folder, &length) == 0 ? files_below(path, folder) : NULL;
    return below ? below : path;
}

cJSON *source_named(Terminal *terminal, const char *path) {
    const cJSON *current = terminal->listed_source;
    if (!path[0] && !current) {
        say(STYLE_ERROR, "No file is selected: name one.\n");
    }
    /* The name under which the selected file is shown is enough for it. */
    if (!path[0] ||
        (current && !file_exists(path) && strcmp(path, json_string(current, "name", "")) == 0)) {
        return cJSON_Duplicate(current, true);
    }
    Text absolute = {0};
    if (terminal->has_far_paths) {
        text_append_string(&absolute, path);
    } else {
        client_source_path(&absolute, path);
    }
    cJSON *source = cJSON_CreateObject();
    cJSON_AddStringToObject(source, "path", text_string(&absolute));
    text_free(&absolute);
    return source;
}

bool split_location(char *text, int *line) {
    char *colon = strrchr(text, ':');
    char *digits = colon ? colon + 1 : text;
    if (!digits[0] || digits[strspn(digits, "0123456789")]) {
        return false;
    }
    long number = strtol(digits, NULL, 10);
    *line = number < INT_MAX / 2 ? (int)number : INT_MAX / 2;
    *(colon ? colon : text) = '\0';
    return true;
}

static bool fetch_source(Terminal *terminal, const cJSON *source, Text *text) {
    cJSON *arguments = cJSON_CreateObject();
    cJSON_AddItemToObject(arguments, "source", cJSON_Duplicate(source, true));
    json_add_integer(arguments, "sourceReference", json_integer(source, "sourceReference", 0));
    cJSON *body = terminal_try(terminal, "source", arguments);
    const char *content = json_string(body, "content", NULL);
    text_truncate(text, 0);
    text_append_string(text, content ? content : "");
    cJSON_Delete(body);
    return content != NULL;
}

/* Gives the text for the caller to free. Only the program's copy is sure to have its lines, so this
 * side's is for a file that is not loaded. */
static char *read_source(Terminal *terminal, const cJSON *source) {
    Text text = {0};
    bool is_read = fetch_source(terminal, source, &text) ||
                   (!terminal->has_far_paths && local_source_read(source, &text));
    text_decode_source(&text, &terminal->encoding);
    char *copy = is_read ? strdup(text_string(&text)) : NULL;
    text_free(&text);
    return copy;
}

bool source_read_as_edited(Terminal *terminal, const cJSON *source, Text *text) {
    return (!terminal->has_far_paths && local_source_read(source, text)) ||
           fetch_source(terminal, source, text);
}

static void show_line(const Terminal *terminal, const cJSON *source, int number, const char *text,
                      size_t length) {
    bool is_current = number == json_integer(terminal->frame, "line", 0) &&
                      source_is_same(source, json_member(terminal->frame, "source"));
    say(STYLE_STRONG, "%c%s", breakpoints_has_line(terminal, source, number) ? '*' : ' ',
        is_current ? "=>" : "  ");
    say(STYLE_FAINT, "%5d  ", number);
    say(is_current ? STYLE_STRONG : STYLE_PLAIN, "%.*s", (int)length, text);
    say(STYLE_PLAIN, "\n");
}

/* As Lua counts lines: either of CR and LF ends one, and takes the other with it. */
static const char *after_line_end(const char *end) {
    if (!end[0]) {
        return end;
    }
    return end + ((end[1] == '\r' || end[1] == '\n') && end[1] != end[0] ? 2 : 1);
}

/* Gives how many it has shown, or -1 if the source has no text. */
static int show_lines(Terminal *terminal, const cJSON *source, int first, int last) {
    char *text = read_source(terminal, source);
    if (!text) {
        return -1;
    }
    const char *line = text + byte_order_mark_length(text, strlen(text));
    int count = 0;
    for (int number = 1; number <= last && line[0]; number++) {
        size_t length = strcspn(line, "\r\n");
        if (number >= first) {
            show_line(terminal, source, number, line, length);
            count++;
        }
        line = after_line_end(line + length);
    }
    free(text);
    return count;
}

static int first_line_around(int line) {
    return line > LISTED_LINES / 2 ? line - LISTED_LINES / 2 : 1;
}

static void select_source(Terminal *terminal, const cJSON *source, int next_line) {
    cJSON *copy = cJSON_Duplicate(source, true);
    cJSON_Delete(terminal->listed_source);
    terminal->listed_source = copy;
    terminal->listed_line = next_line;
}

/* A later `break LINE` is in the selected file, so only a listing that works selects one. */
void command_list(Terminal *terminal, char *argument) {
    if (!argument[0] && !terminal->listed_source && !terminal_require_stop(terminal)) {
        return;
    }
    int first = terminal->listed_line;
    if (argument[0]) {
        int line = 1;
        split_location(argument, &line);
        first = first_line_around(line);
    }
    cJSON *source = source_named(terminal, argument);
    if (!source) {
        return;
    }
    int count = show_lines(terminal, source, first, first + LISTED_LINES - 1);
    if (count > 0) {
        select_source(terminal, source, first + count);
    } else if (count == 0) {
        say(STYLE_ERROR, "%s has no line %d.\n", source_title(source), first);
    } else if (argument[0]) {
        say(STYLE_ERROR, "Cannot read a file named %s. Usage: list [[FILE:]LINE]\n", argument);
    } else {
        say(STYLE_ERROR, "The text of %s is not available.\n", source_title(source));
    }
    cJSON_Delete(source);
}

static cJSON *request_frames(Terminal *terminal, int first, int count) {
    cJSON *arguments = terminal_thread_arguments(terminal);
    cJSON_AddNumberToObject(arguments, "startFrame", first);
    cJSON_AddNumberToObject(arguments, "levels", count);
    return terminal_insist(terminal, "stackTrace", arguments);
}

bool frame_select(Terminal *terminal, int level) {
    cJSON *body = request_frames(terminal, level < 0 ? 0 : level, 1);
    cJSON *frames = cJSON_GetObjectItemCaseSensitive(body, "stackFrames");
    cJSON *frame = level < 0 ? NULL : cJSON_DetachItemFromArray(frames, 0);
    if (body && !frame) {
        say(STYLE_ERROR, "There is no frame %s.\n", level < 0 ? "below this one" : "that far up");
    }
    terminal->depth = (int)json_integer(body, "totalFrames", terminal->depth);
    cJSON_Delete(body);
    if (!frame) {
        return false;
    }
    cJSON_Delete(terminal->frame);
    terminal->frame = frame;
    terminal->level = level;
    cJSON *comparison =
        terminal->compared ? local_source_comparison(frame, terminal->compared) : NULL;
    if (comparison) {
        cJSON_Delete(terminal_try(terminal, "breakpointLocations", comparison));
    }
    select_source(terminal, json_member(frame, "source"),
                  first_line_around((int)json_integer(frame, "line", 1)));
    return true;
}

static void describe_frame(const cJSON *frame) {
    const cJSON *source = json_member(frame, "source");
    say(STYLE_NAME, "%s", json_string(frame, "name", "?"));
    if (source) {
        say(STYLE_PLAIN, " at ");
        say(STYLE_PLACE, "%s:%d", source_title(source), (int)json_integer(frame, "line", 0));
    }
    say(STYLE_PLAIN, "\n");
}

void frame_show(Terminal *terminal) {
    int line = (int)json_integer(terminal->frame, "line", 0);
    describe_frame(terminal->frame);
    if (terminal->listed_source && line > 0) {
        show_lines(terminal, terminal->listed_source, line - CONTEXT_LINES, line + CONTEXT_LINES);
    }
}

void command_backtrace(Terminal *terminal, char *argument) {
    int count = 0;
    if (!parse_number(argument, SHOWN_FRAMES, &count) || !terminal_try_stop(terminal)) {
        return;
    }
    cJSON *body = request_frames(terminal, 0, count + 1);
    int level = 0;
    const cJSON *frame = NULL;
    cJSON_ArrayForEach(frame, json_member(body, "stackFrames")) {
        if (level == count) {
            say(STYLE_FAINT, "(More frames follow: give backtrace a larger count.)\n");
            break;
        }
        say(STYLE_PLAIN, "%c#%-2d ", level == terminal->level ? '*' : ' ', level);
        describe_frame(frame);
        level++;
    }
    cJSON_Delete(body);
}

static void move_to(Terminal *terminal, int level) {
    if (!frame_select(terminal, level)) {
        return;
    }
    say(STYLE_PLAIN, "#%-2d ", level);
    frame_show(terminal);
}

void command_frame(Terminal *terminal, char *argument) {
    int level = 0;
    if (parse_number(argument, terminal->level, &level)) {
        move_to(terminal, level);
    }
}

void command_up(Terminal *terminal, char *argument) {
    int count = 0;
    if (parse_number(argument, 1, &count)) {
        move_to(terminal, terminal->level + count);
    }
}

void command_down(Terminal *terminal, char *argument) {
    int count = 0;
    if (parse_number(argument, 1, &count)) {
        move_to(terminal, terminal->level - count);
    }
}

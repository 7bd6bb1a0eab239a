/* The user's numbered breakpoints. The protocol sets them a group at a time: the lines of one file,
 * all functions, or all watches. */
#include <ctype.h>
#include <string.h>

#include "library/files.h"
#include "library/local_source.h"
#include "terminal/commands.h"
#include "text/line_map.h"

static const char *const setters[] = {
    [BREAKPOINT_LINE] = "setBreakpoints",
    [BREAKPOINT_FUNCTION] = "setFunctionBreakpoints",
    [BREAKPOINT_WATCH] = "setDataBreakpoints",
};

static void breakpoint_free(UserBreakpoint *breakpoint) {
    cJSON_Delete(breakpoint->source);
    text_free(&breakpoint->text);
    cJSON_Delete(breakpoint->request);
    cJSON_Delete(breakpoint->status);
}

void breakpoints_free(Terminal *terminal) {
    for (size_t index = 0; index < terminal->breakpoints.count; index++) {
        breakpoint_free(&terminal->breakpoints.items[index]);
    }
    ARRAY_FREE(&terminal->breakpoints);
}

static bool same_group(const UserBreakpoint *left, const UserBreakpoint *right) {
    return left->kind == right->kind && source_is_same(left->source, right->source);
}

static int line_of(const UserBreakpoint *breakpoint) {
    return (int)json_integer(breakpoint->status, "line",
                             json_integer(breakpoint->request, "line", 0));
}

bool breakpoints_has_line(const Terminal *terminal, const cJSON *source, int line) {
    for (size_t index = 0; index < terminal->breakpoints.count; index++) {
        const UserBreakpoint *breakpoint = &terminal->breakpoints.items[index];
        if (line_of(breakpoint) == line && source_is_same(breakpoint->source, source)) {
            return true;
        }
    }
    return false;
}

static bool send_group(Terminal *terminal, const UserBreakpoint *member) {
    cJSON *arguments = cJSON_CreateObject();
    cJSON *source = cJSON_Duplicate(member->source, true);
    if (!terminal->has_far_paths) {
        local_source_add_fingerprint(source);
    }
    cJSON_AddItemToObject(arguments, "source", source);
    cJSON *requests = cJSON_AddArrayToObject(arguments, "breakpoints");
    UserBreakpoint *all = terminal->breakpoints.items;
    for (size_t index = 0; index < terminal->breakpoints.count; index++) {
        if (same_group(&all[index], member)) {
            cJSON_AddItemToArray(requests, cJSON_Duplicate(all[index].request, true));
        }
    }
    cJSON *body = terminal_request(terminal, setters[member->kind], arguments);
    if (!body) {
        return false;
    }
    cJSON *statuses = cJSON_GetObjectItemCaseSensitive(body, "breakpoints");
    for (size_t index = 0; index < terminal->breakpoints.count; index++) {
        if (same_group(&all[index], member)) {
            cJSON_Delete(all[index].status);
            all[index].status = cJSON_DetachItemFromArray(statuses, 0);
        }
    }
    cJSON_Delete(body);
    return true;
}

static void describe(const UserBreakpoint *breakpoint) {
    const char *message = json_string(breakpoint->request, "logMessage", NULL);
    const char *condition = json_string(breakpoint->request, "condition", NULL);
    const char *noun = breakpoint->is_temporary ? "Temporary breakpoint" : "Breakpoint";
    if (message || breakpoint->kind == BREAKPOINT_WATCH) {
        noun = message ? "Logpoint" : "Watch";
    }
    noun = json_is_true(breakpoint->request, "capture") ? "Capture" : noun;
    say(STYLE_PLAIN, "%s %d %s ", noun, breakpoint->number, breakpoint->source ? "at" : "on");
    if (breakpoint->source) {
        say(STYLE_PLACE, "%s:%d", source_title(breakpoint->source), line_of(breakpoint));
    } else {
        say(STYLE_NAME, "%s", json_string(breakpoint->request, "name", ""));
    }
    if (condition) {
        say(STYLE_PLAIN, " if %s", condition);
    }
    if (message) {
        say(STYLE_PLAIN, ": %s", message);
    }
    if (!json_is_true(breakpoint->status, "verified")) {
        say(STYLE_FAINT, " (pending: %s)",
            json_string(breakpoint->status, "message", "not loaded"));
    }
    say(STYLE_PLAIN, "\n");
}

/* Takes over what `breakpoint` holds. */
static void add(Terminal *terminal, UserBreakpoint breakpoint) {
    breakpoint.number = terminal->last_breakpoint + 1;
    if (breakpoint.source &&
        !source_read_as_edited(terminal, breakpoint.source, &breakpoint.text)) {
        text_free(&breakpoint.text);
    }
    if (!ARRAY_PUSH(&terminal->breakpoints, breakpoint)) {
        breakpoint_free(&breakpoint);
    } else if (send_group(terminal, &breakpoint)) {
        terminal->last_breakpoint++;
        describe(&terminal->breakpoints.items[terminal->breakpoints.count - 1]);
    } else {
        breakpoint_free(&terminal->breakpoints.items[--terminal->breakpoints.count]);
    }
}

static void remove_at(Terminal *terminal, size_t index) {
    UserBreakpoint removed = terminal->breakpoints.items[index];
    ARRAY_REMOVE(&terminal->breakpoints, index);
    send_group(terminal, &removed);
    breakpoint_free(&removed);
}

void breakpoints_remove_all(Terminal *terminal) {
    while (terminal->breakpoints.count > 0) {
        remove_at(terminal, terminal->breakpoints.count - 1);
    }
}

/* A file may be named by the end of its path. */
static bool is_named_by(const char *path, const char *name) {
    size_t length = strlen(name);
    size_t start = strlen(path) > length ? strlen(path) - length : 0;
    return length > 0 && strcmp(path + start, name) == 0 && (start == 0 || path[start - 1] == '/');
}

/* Gives whether it has moved. */
static bool follow_edits(UserBreakpoint *breakpoint, const Text *text) {
    cJSON *line = cJSON_GetObjectItemCaseSensitive(breakpoint->request, "line");
    int earlier = line->valueint;
    LineMap map = breakpoint->text.bytes ? line_map_between(&breakpoint->text, text) : (LineMap){0};
    int later = line_map_follow(&map.later, earlier);
    line_map_free(&map);
    text_truncate(&breakpoint->text, 0);
    text_append(&breakpoint->text, text_string(text), text->length);
    if (later == 0) {
        say(STYLE_FAINT, "[Breakpoint %d: its statement is gone, so it stays at line %d]\n",
            breakpoint->number, earlier);
        return false;
    }
    cJSON_SetIntValue(line, later);
    return later != earlier;
}

void breakpoints_follow_edits(Terminal *terminal, const cJSON *source) {
    const char *path = json_string(source, "path", "");
    Text text = {0};
    bool is_read =
        terminal->breakpoints.count > 0 && source_read_as_edited(terminal, source, &text);
    for (size_t index = 0; is_read && index < terminal->breakpoints.count; index++) {
        UserBreakpoint *breakpoint = &terminal->breakpoints.items[index];
        const char *own = json_string(breakpoint->source, "path", "");
        if ((is_named_by(path, own) || is_named_by(own, path)) && follow_edits(breakpoint, &text)) {
            say(STYLE_FAINT, "[Breakpoint %d is now at line %d]\n", breakpoint->number,
                (int)json_integer(breakpoint->request, "line", 0));
            send_group(terminal, breakpoint);
        }
    }
    text_free(&text);
}

char *find_condition(char *text) {
    for (char *keyword = strstr(text, "if"); keyword; keyword = strstr(keyword + 1, "if")) {
        char next = keyword[strlen("if")];
        if ((keyword == text || isblank((unsigned char)keyword[-1])) &&
            (next == '(' || isblank((unsigned char)next))) {
            return keyword;
        }
    }
    return NULL;
}

/* Cuts "if CONDITION" off the text, and gives a request that has it. */
static cJSON *request_with_condition(char *text) {
    cJSON *request = cJSON_CreateObject();
    char *keyword = find_condition(text);
    if (keyword) {
        const char *condition = keyword + strlen("if");
        cJSON_AddStringToObject(request, "condition", condition + strspn(condition, " \t"));
        while (keyword > text && isblank((unsigned char)keyword[-1])) {
            keyword--;
        }
        *keyword = '\0';
    }
    return request;
}

/* As a function's name, a mistyped line or a file without one would be pending for ever. */
static bool may_name_function(const char *place) {
    char *head = strndup(place, strcspn(place, ":"));
    bool is_file = head && strchr(head, '.') && file_exists(head);
    free(head);
    /* A key in brackets can hold anything. */
    bool has_stray = strcspn(place, " \t/") < strcspn(place, "[(");
    return !is_file && !has_stray && !isdigit((unsigned char)place[0]);
}

/* Fills in the source and line, or the function's name. */
static bool read_place(Terminal *terminal, char *place, UserBreakpoint *breakpoint) {
    int line = (int)json_integer(terminal->frame, "line", 0);
    if (!place[0]) {
        breakpoint->source = cJSON_Duplicate(json_member(terminal->frame, "source"), true);
        if (!breakpoint->source) {
            say(STYLE_ERROR, "There is no current line: name a place.\n");
        }
    } else if (split_location(place, &line)) {
        breakpoint->source = source_named(terminal, place);
    } else if (may_name_function(place)) {
        breakpoint->kind = BREAKPOINT_FUNCTION;
        cJSON_AddStringToObject(breakpoint->request, "name", place);
        return true;
    } else {
        say(STYLE_ERROR, "\"%s\" is not LINE, FILE:LINE or the name of a function.\n", place);
    }
    cJSON_AddNumberToObject(breakpoint->request, "line", line);
    return breakpoint->source != NULL;
}

static void add_at_place(Terminal *terminal, char *place, UserBreakpoint breakpoint) {
    if (read_place(terminal, place, &breakpoint)) {
        add(terminal, breakpoint);
    } else {
        breakpoint_free(&breakpoint);
    }
}

void command_break(Terminal *terminal, char *argument) {
    add_at_place(terminal, argument, (UserBreakpoint){.request = request_with_condition(argument)});
}

void command_tbreak(Terminal *terminal, char *argument) {
    cJSON *request = request_with_condition(argument);
    add_at_place(terminal, argument, (UserBreakpoint){.request = request, .is_temporary = true});
}

/* The index of the breakpoint with this number, or their count. */
static size_t index_of(const Terminal *terminal, int number) {
    size_t index = 0;
    while (index < terminal->breakpoints.count &&
           terminal->breakpoints.items[index].number != number) {
        index++;
    }
    return index;
}

/* Waiting by `continue` would have Ctrl-C pause the program, which a capture is there to avoid. */
static void await_capture(Terminal *terminal, int number) {
    say(STYLE_PLAIN, "Waiting for it. Ctrl-C gives up, and does not stop the program.\n");
    terminal_start(terminal);
    while (terminal->phase == PHASE_RUNNING && terminal->interruptions == 0 &&
           index_of(terminal, number) < terminal->breakpoints.count) {
        terminal_await_message(terminal);
    }
    size_t index = index_of(terminal, number);
    if (terminal->phase == PHASE_RUNNING && index < terminal->breakpoints.count) {
        remove_at(terminal, index);
        say(STYLE_PLAIN, "\nCapture %d is removed.\n", number);
    }
}

void command_capture(Terminal *terminal, char *argument) {
    if (!snapshot_can_save_capture()) {
        return;
    }
    cJSON *request = request_with_condition(argument);
    cJSON_AddTrueToObject(request, "capture");
    int number = terminal->last_breakpoint + 1;
    add_at_place(terminal, argument, (UserBreakpoint){.request = request, .is_temporary = true});
    if (terminal->last_breakpoint == number && terminal->phase != PHASE_STOPPED) {
        await_capture(terminal, number);
    }
}

/* The place ends at the first word that ends in a line number, since a path may hold spaces. */
static char *split_after_location(char *text) {
    for (char *end = strchr(text, ' '); end; end = strchr(end + 1, ' ')) {
        char *digits = end;
        while (digits > text && strchr("0123456789", digits[-1])) {
            digits--;
        }
        if (digits != end && (digits == text || digits[-1] == ':')) {
            return split_word(digits);
        }
    }
    return NULL;
}

void command_logpoint(Terminal *terminal, char *argument) {
    const char *message = split_after_location(argument);
    if (!message) {
        say(STYLE_ERROR, "Usage: logpoint [FILE:]LINE MESSAGE\n");
        return;
    }
    cJSON *request = cJSON_CreateObject();
    cJSON_AddStringToObject(request, "logMessage", message);
    add_at_place(terminal, argument, (UserBreakpoint){.request = request});
}

void command_watch(Terminal *terminal, char *argument) {
    cJSON *request = request_with_condition(argument);
    cJSON *question = terminal_frame_arguments(terminal);
    cJSON_AddStringToObject(question, "name", argument);
    cJSON *answer = terminal_request(terminal, "dataBreakpointInfo", question);
    const char *identifier = json_string(answer, "dataId", NULL);
    if (identifier) {
        cJSON_AddStringToObject(request, "dataId", identifier);
        cJSON_AddStringToObject(request, "name", argument);
        add(terminal, (UserBreakpoint){.kind = BREAKPOINT_WATCH, .request = request});
    } else {
        if (answer) {
            say(STYLE_ERROR, "Cannot watch %s: %s\n", argument,
                json_string(answer, "description", ""));
        }
        cJSON_Delete(request);
    }
    cJSON_Delete(answer);
}

static bool find_numbered(const Terminal *terminal, const char *word, size_t *index) {
    int number = 0;
    if (!parse_number(word, 0, &number)) {
        return false;
    }
    *index = index_of(terminal, number);
    if (*index < terminal->breakpoints.count) {
        return true;
    }
    say(STYLE_ERROR, "There is no breakpoint %d.\n", number);
    return false;
}

void command_condition(Terminal *terminal, char *argument) {
    const char *condition = split_word(argument);
    size_t index = 0;
    if (!find_numbered(terminal, argument, &index)) {
        return;
    }
    UserBreakpoint *breakpoint = &terminal->breakpoints.items[index];
    cJSON_DeleteItemFromObjectCaseSensitive(breakpoint->request, "condition");
    if (condition[0]) {
        cJSON_AddStringToObject(breakpoint->request, "condition", condition);
    }
    if (send_group(terminal, breakpoint)) {
        describe(breakpoint);
    }
}

void command_delete(Terminal *terminal, char *argument) {
    if (!argument[0]) {
        breakpoints_remove_all(terminal);
    }
    for (char *next = NULL; argument[0]; argument = next) {
        next = split_word(argument);
        size_t index = 0;
        if (find_numbered(terminal, argument, &index)) {
            remove_at(terminal, index);
        }
    }
}

void command_breakpoints(Terminal *terminal, char *argument) {
    (void)argument;
    if (terminal->breakpoints.count == 0) {
        say(STYLE_PLAIN, "No breakpoints.\n");
    }
    for (size_t index = 0; index < terminal->breakpoints.count; index++) {
        describe(&terminal->breakpoints.items[index]);
    }
}

/* Gives whether the server has all of them. */
static bool send_filters(Terminal *terminal, const cJSON *filters) {
    cJSON *arguments = cJSON_CreateObject();
    cJSON_AddArrayToObject(arguments, "filters");
    cJSON_AddItemToObject(arguments, "filterOptions", cJSON_Duplicate(filters, true));
    cJSON *body = terminal_request(terminal, "setExceptionBreakpoints", arguments);
    bool has_all = body != NULL;
    const cJSON *status = NULL;
    cJSON_ArrayForEach(status, json_member(body, "breakpoints")) {
        if (json_is_true(status, "verified")) {
            continue;
        }
        say(STYLE_ERROR, "%s\n", json_string(status, "message", "There is no such filter."));
        has_all = false;
    }
    cJSON_Delete(body);
    return has_all;
}

/* The request replaces all filters even if it refuses one, so a mistake has to be undone. */
void command_catch(Terminal *terminal, char *argument) {
    cJSON *filters = cJSON_CreateArray();
    cJSON *conditional = request_with_condition(argument);
    for (char *next = NULL; argument[0]; argument = next) {
        next = split_word(argument);
        if (strcmp(argument, "none") != 0) {
            cJSON *filter = cJSON_Duplicate(conditional, true);
            cJSON_AddStringToObject(filter, "filterId", argument);
            cJSON_AddItemToArray(filters, filter);
        }
    }
    bool lacks_filter = json_member(conditional, "condition") && !cJSON_GetArrayItem(filters, 0);
    cJSON_Delete(conditional);
    if (lacks_filter) {
        say(STYLE_ERROR, "Name a filter before the condition, as in: catch all if CONDITION\n");
        cJSON_Delete(filters);
    } else if (send_filters(terminal, filters)) {
        cJSON_Delete(terminal->filters);
        terminal->filters = filters;
    } else {
        send_filters(terminal, terminal->filters);
        cJSON_Delete(filters);
    }
}

static bool has_identifier(const UserBreakpoint *breakpoint, const cJSON *identifier) {
    return cJSON_Compare(json_member(breakpoint->status, "id"), identifier, true);
}

static bool is_among(const UserBreakpoint *breakpoint, const cJSON *identifiers) {
    const cJSON *identifier = NULL;
    cJSON_ArrayForEach(identifier, identifiers) {
        if (has_identifier(breakpoint, identifier)) {
            return true;
        }
    }
    return false;
}

/* Removing one can renumber its group at the server, so all are found before any is removed. */
int breakpoints_take_hit(Terminal *terminal, const cJSON *identifiers) {
    int number = 0;
    for (size_t index = terminal->breakpoints.count; index-- > 0;) {
        UserBreakpoint *breakpoint = &terminal->breakpoints.items[index];
        if (!is_among(breakpoint, identifiers)) {
            continue;
        }
        number = breakpoint->number;
        if (breakpoint->is_temporary) {
            breakpoint->number = 0;
        }
    }
    for (size_t index = terminal->breakpoints.count; index-- > 0;) {
        if (terminal->breakpoints.items[index].number == 0) {
            remove_at(terminal, index);
        }
    }
    return number;
}

void breakpoints_update(Terminal *terminal, const cJSON *event) {
    const cJSON *status = json_member(event, "breakpoint");
    for (size_t index = 0; index < terminal->breakpoints.count; index++) {
        UserBreakpoint *breakpoint = &terminal->breakpoints.items[index];
        if (!has_identifier(breakpoint, json_member(status, "id"))) {
            continue;
        }
        if (strcmp(json_string(event, "reason", ""), "removed") == 0) {
            say(STYLE_FAINT, "[Breakpoint %d has ended]\n", breakpoint->number);
            breakpoint_free(breakpoint);
            ARRAY_REMOVE(&terminal->breakpoints, index);
        } else {
            if (json_is_true(breakpoint->status, "verified") && !json_is_true(status, "verified")) {
                say(STYLE_FAINT, "[Breakpoint %d: %s]\n", breakpoint->number,
                    json_string(status, "message", "no longer set"));
            }
            cJSON_Delete(breakpoint->status);
            breakpoint->status = cJSON_Duplicate(status, true);
        }
        return;
    }
}

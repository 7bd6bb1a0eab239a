/* The commands that show and change values. */
#include <stdio.h>
#include <string.h>

#include "terminal/commands.h"

enum {
    /* Children that one command shows. */
    SHOWN_CHILDREN = 200,
    NUMBER_CAPACITY = 16,
};

static int reference_of(const cJSON *parent) {
    return (int)json_integer(parent, "variablesReference", 0);
}

static cJSON *children_arguments(int reference, int first, int count) {
    cJSON *arguments = cJSON_CreateObject();
    cJSON_AddNumberToObject(arguments, "variablesReference", reference);
    cJSON_AddNumberToObject(arguments, "start", first);
    cJSON_AddNumberToObject(arguments, "count", count);
    return arguments;
}

static cJSON *request_children(Terminal *terminal, int reference, int first, int count) {
    return terminal_request(terminal, "variables", children_arguments(reference, first, count));
}

static void show_variable(const char *indent, const cJSON *variable) {
    say(STYLE_NAME, "%s%s", indent, json_string(variable, "name", ""));
    say(STYLE_PLAIN, " = %s\n", json_string(variable, "value", ""));
}

void values_forget(Terminal *terminal) {
    cJSON_Delete(terminal->rows);
    terminal->rows = NULL;
    terminal->more_reference = 0;
}

static void remember_row(Terminal *terminal, const cJSON *row) {
    if (reference_of(row) != 0) {
        terminal->rows = terminal->rows ? terminal->rows : cJSON_CreateArray();
        cJSON_InsertItemInArray(terminal->rows, 0, cJSON_Duplicate(row, true));
    }
}

/* With no `indent`, numbers them. Gives how many there are, up to the limit. */
static int show_page(Terminal *terminal, int reference, int first, const char *indent) {
    cJSON *body = request_children(terminal, reference, first, SHOWN_CHILDREN + 1);
    terminal->more_reference = 0;
    int count = 0;
    const cJSON *child = NULL;
    cJSON_ArrayForEach(child, json_member(body, "variables")) {
        if (count++ == SHOWN_CHILDREN) {
            say(STYLE_FAINT, "(Type more for the next ones.)\n");
            terminal->more_reference = reference;
            terminal->more_start = first + SHOWN_CHILDREN;
            terminal->more_indent = indent;
            break;
        }
        remember_row(terminal, child);
        if (indent) {
            show_variable(indent, child);
        } else {
            say(STYLE_NAME, "%-4d", first + count);
            say(STYLE_PLAIN, "%s\n", json_string(child, "value", ""));
        }
    }
    cJSON_Delete(body);
    return count;
}

static int show_children(Terminal *terminal, const cJSON *parent, const char *indent) {
    return show_page(terminal, reference_of(parent), 0, indent);
}

void command_more(Terminal *terminal, char *argument) {
    (void)argument;
    if (terminal->more_reference == 0) {
        say(STYLE_ERROR, "Nothing more follows.\n");
    } else {
        show_page(terminal, terminal->more_reference, terminal->more_start, terminal->more_indent);
    }
}

/* The brackets of a name may be left out, and so may the function of a frame such as "#0 run". */
static bool is_row_named(const cJSON *row, const char *typed) {
    const char *name = json_string(row, "name", "");
    size_t length = strlen(typed);
    if (strncmp(name, typed, length) == 0) {
        return !name[length] || (name[0] == '#' && name[length] == ' ');
    }
    return name[0] == '[' && strncmp(name + 1, typed, length) == 0 &&
           strcmp(name + 1 + length, "]") == 0;
}

void command_expand(Terminal *terminal, char *argument) {
    const cJSON *row = terminal->rows ? terminal->rows->child : NULL;
    while (row && !is_row_named(row, argument)) {
        row = row->next;
    }
    if (!row) {
        say(STYLE_ERROR, "No row \"%s\" with anything in it has been shown at this stop.\n",
            argument);
    } else if (show_children(terminal, row, "  ") == 0) {
        say(STYLE_PLAIN, "None.\n");
    }
}

/* Gives the scope for the caller to delete, or NULL if the frame has none such. */
static cJSON *find_scope(Terminal *terminal, const char *name) {
    cJSON *body = terminal_try(terminal, "scopes", terminal_frame_arguments(terminal));
    cJSON *scopes = cJSON_GetObjectItemCaseSensitive(body, "scopes");
    cJSON *scope = NULL;
    cJSON_ArrayForEach(scope, scopes) {
        if (strcmp(json_string(scope, "name", ""), name) == 0) {
            break;
        }
    }
    scope = cJSON_DetachItemViaPointer(scopes, scope);
    cJSON_Delete(body);
    return scope;
}

static void show_scope(Terminal *terminal, const char *name, const char *indent) {
    cJSON *scope = find_scope(terminal, name);
    if (!scope || show_children(terminal, scope, indent) == 0) {
        say(STYLE_PLAIN, "None.\n");
    }
    cJSON_Delete(scope);
}

void command_locals(Terminal *terminal, char *argument) {
    (void)argument;
    show_scope(terminal, "Locals", "");
}

void command_upvalues(Terminal *terminal, char *argument) {
    (void)argument;
    show_scope(terminal, "Upvalues", "");
}

void command_globals(Terminal *terminal, char *argument) {
    (void)argument;
    show_scope(terminal, "Globals", "");
}

void command_registry(Terminal *terminal, char *argument) {
    (void)argument;
    show_scope(terminal, "Registry", "");
}

/* A coroutine's children are its frames, and theirs are its locals. */
static void show_coroutine(Terminal *terminal, const cJSON *coroutine) {
    say(STYLE_PLAIN, "%s\n", json_string(coroutine, "value", ""));
    if (json_integer(coroutine, "variablesReference", 0) == 0) {
        return;
    }
    cJSON *body = request_children(terminal, reference_of(coroutine), 0, SHOWN_CHILDREN);
    const cJSON *frame = NULL;
    cJSON_ArrayForEach(frame, json_member(body, "variables")) {
        say(STYLE_NAME, "  %s ", json_string(frame, "name", ""));
        say(STYLE_PLACE, "%s\n", json_string(frame, "value", ""));
        if (json_integer(frame, "variablesReference", 0) != 0) {
            show_children(terminal, frame, "      ");
        }
    }
    cJSON_Delete(body);
}

void command_coroutines(Terminal *terminal, char *argument) {
    int number = 0;
    if (!argument[0]) {
        show_scope(terminal, "Coroutines", NULL);
    } else if (parse_number(argument, 0, &number)) {
        cJSON *scope = number > 0 ? find_scope(terminal, "Coroutines") : NULL;
        cJSON *body = scope ? request_children(terminal, reference_of(scope), number - 1, 1) : NULL;
        const cJSON *coroutine = cJSON_GetArrayItem(json_member(body, "variables"), 0);
        if (coroutine) {
            show_coroutine(terminal, coroutine);
        } else {
            say(STYLE_ERROR, "There is no coroutine %d.\n", number);
        }
        cJSON_Delete(body);
        cJSON_Delete(scope);
    }
}

void values_show_returned(Terminal *terminal) {
    static const char NAME[] = "[return value";
    cJSON *scope = terminal->has_stepped ? find_scope(terminal, "Locals") : NULL;
    cJSON *body =
        scope ? terminal_try(terminal, "variables", children_arguments(reference_of(scope), 0, 0))
              : NULL;
    int count = 0;
    const cJSON *variable = NULL;
    cJSON_ArrayForEach(variable, json_member(body, "variables")) {
        if (strncmp(json_string(variable, "name", ""), NAME, strlen(NAME)) == 0) {
            say(STYLE_PLAIN, "%s%s", count++ ? ", " : "Returned ",
                json_string(variable, "value", ""));
        }
    }
    if (count > 0) {
        say(STYLE_PLAIN, "\n");
    }
    cJSON_Delete(body);
    cJSON_Delete(scope);
}

static cJSON *evaluate(Terminal *terminal, const char *code, const char *context) {
    cJSON *arguments = terminal_frame_arguments(terminal);
    cJSON_AddStringToObject(arguments, "expression", code);
    cJSON_AddStringToObject(arguments, "context", context);
    return terminal_request(terminal, "evaluate", arguments);
}

void command_print(Terminal *terminal, char *argument) {
    cJSON *body = evaluate(terminal, argument, "repl");
    if (body) {
        say(STYLE_PLAIN, "%s\n", json_string(body, "result", ""));
    }
    if (json_integer(body, "variablesReference", 0) != 0) {
        show_children(terminal, body, "  ");
    }
    cJSON_Delete(body);
}

void command_set(Terminal *terminal, char *argument) {
    cJSON_Delete(evaluate(terminal, argument, "repl"));
}

static void show_display(Terminal *terminal, const cJSON *display) {
    say(STYLE_FAINT, "%s: ", display->string);
    say(STYLE_NAME, "%s", display->valuestring);
    if (terminal->phase != PHASE_STOPPED) {
        say(STYLE_PLAIN, "\n");
        return;
    }
    say(STYLE_PLAIN, " = ");
    cJSON *arguments = terminal_frame_arguments(terminal);
    cJSON_AddStringToObject(arguments, "expression", display->valuestring);
    cJSON_AddStringToObject(arguments, "context", "watch");
    cJSON *body = terminal_try(terminal, "evaluate", arguments);
    say(body ? STYLE_PLAIN : STYLE_FAINT, "%s\n", json_string(body, "result", "(not available)"));
    cJSON_Delete(body);
}

void displays_show(Terminal *terminal) {
    const cJSON *display = NULL;
    cJSON_ArrayForEach(display, terminal->displays) {
        show_display(terminal, display);
    }
}

void command_display(Terminal *terminal, char *argument) {
    if (!argument[0]) {
        displays_show(terminal);
        return;
    }
    char number[NUMBER_CAPACITY];
    snprintf(number, sizeof number, "%d", ++terminal->last_display);
    const cJSON *display = cJSON_AddStringToObject(terminal->displays, number, argument);
    if (display) {
        show_display(terminal, display);
    }
}

void command_undisplay(Terminal *terminal, char *argument) {
    if (!argument[0]) {
        cJSON_Delete(terminal->displays);
        terminal->displays = cJSON_CreateObject();
    } else if (json_member(terminal->displays, argument)) {
        cJSON_DeleteItemFromObjectCaseSensitive(terminal->displays, argument);
    } else {
        say(STYLE_ERROR, "There is no display %s.\n", argument);
    }
}

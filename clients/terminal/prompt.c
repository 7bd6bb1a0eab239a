#include "terminal/prompt.h"

#include <stdio.h>
#include <string.h>

#include "platform/prompt.h"
#include "platform/tty.h"
#include "terminal/commands.h"
#include "text/encoding.h"

static struct {
    Terminal *terminal;
    bool is_interactive;
    Text history_path;
    const Command *repeated; /* What an empty line runs. */
    cJSON *candidates;       /* The completions that the editor has yet to take. */
} prompt;

static char *next_candidate(const char *word) {
    char *found = NULL;
    while (!found && cJSON_GetArrayItem(prompt.candidates, 0)) {
        const char *candidate = prompt.candidates->child->valuestring;
        if (strncmp(candidate, word, strlen(word)) == 0) {
            found = strdup(candidate);
        }
        cJSON_DeleteItemFromArray(prompt.candidates, 0);
    }
    return found;
}

static void add_candidate(const char *text) {
    cJSON_AddItemToArray(prompt.candidates, cJSON_CreateString(text));
}

/* `word` is a chain such as a.b.c, and the server completes its last name. */
static void add_expression_candidates(const char *word) {
    cJSON *arguments = terminal_frame_arguments(prompt.terminal);
    cJSON_AddStringToObject(arguments, "text", word);
    cJSON_AddNumberToObject(arguments, "column", (double)strlen(word) + 1);
    cJSON *body = terminal_try(prompt.terminal, "completions", arguments);
    size_t stem = strlen(word);
    while (stem > 0 && !strchr(".:", word[stem - 1])) {
        stem--;
    }
    const cJSON *target = NULL;
    cJSON_ArrayForEach(target, json_member(body, "targets")) {
        const char *label = json_string(target, "label", "");
        Text candidate = {0};
        text_append(&candidate, word, stem);
        text_append_printable(&candidate, label, strlen(label));
        add_candidate(text_string(&candidate));
        text_free(&candidate);
    }
    cJSON_Delete(body);
}

static bool find_candidates(char *line, int start, const char *word, bool *adds_space) {
    const Command *command = start > 0 ? command_find(line) : NULL;
    *adds_space = !command;
    const char *condition = find_condition(line);
    bool is_in_condition = condition && condition < line + start;
    if (command && (command->flags & COMMAND_TAKES_PATH) && !is_in_condition) {
        return false;
    }
    cJSON_Delete(prompt.candidates);
    prompt.candidates = cJSON_CreateArray();
    if (!command || strcmp(command->name, "help") == 0) {
        for (const Command *row = commands; row->name; row++) {
            add_candidate(row->name);
        }
    } else if (prompt.terminal->phase == PHASE_STOPPED) {
        add_expression_candidates(word);
    }
    return true;
}

void prompt_open(Terminal *terminal) {
    static const PromptCompleter completer = {find_candidates, next_candidate};
    prompt.terminal = terminal;
    prompt.is_interactive = tty_is_terminal(stdin) && tty_is_terminal(stdout);
    if (!prompt.is_interactive) {
        return;
    }
    const char *home = getenv("HOME");
    if (home) {
        text_format(&prompt.history_path, "%s/.moonstep_history", home);
    }
    prompt_editor_open(&completer, prompt.history_path.bytes);
}

static char *read_interactively(void) {
    char *line = prompt_editor_read("(moonstep) ");
    if (line && line[0]) {
        const Command *command = command_find(line);
        prompt.repeated = command && (command->flags & COMMAND_REPEATS) ? command : NULL;
    } else if (line && prompt.repeated) {
        free(line);
        line = strdup(prompt.repeated->name);
    }
    return line;
}

char *prompt_read(void) {
    fflush(stdout);
    if (prompt.is_interactive) {
        return read_interactively();
    }
    Text line = {0};
    for (int byte = 0; byte != '\n' && (byte = getchar()) != EOF;) {
        text_append(&line, &(char){(char)byte}, 1);
    }
    if (line.length == 0) {
        return NULL;
    }
    memset(line.bytes, ' ', byte_order_mark_length(line.bytes, line.length));
    return text_take(&line);
}

void prompt_close(void) {
    if (prompt.is_interactive) {
        prompt_editor_close();
    }
    cJSON_Delete(prompt.candidates);
    text_free(&prompt.history_path);
}

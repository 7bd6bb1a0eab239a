#include "terminal/prompt.h"

#include <editline/readline.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "terminal/commands.h"
#include "text/encoding.h"

enum {
    HISTORY_LENGTH = 1000,
};

static struct {
    Terminal *terminal;
    bool is_interactive;
    Text history_path;
    const Command *repeated; /* What an empty line runs. */
    cJSON *candidates;       /* The completions that libedit has yet to take. */
    volatile sig_atomic_t is_cancelled;
} prompt;

static char *next_candidate(const char *word, int count) {
    (void)count;
    char *found = NULL;
    while (!found && cJSON_GetArrayItem(prompt.candidates, 0)) {
        const char *candidate = prompt.candidates->child->valuestring;
        if (strncmp(candidate, word, strlen(word)) == 0)
            found = strdup(candidate);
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
    while (stem > 0 && !strchr(".:", word[stem - 1]))
        stem--;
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

static char **complete(const char *word, int start, int end) {
    (void)end;
    const Command *command = start > 0 ? command_find(rl_line_buffer) : NULL;
    rl_completion_append_character = command ? '\0' : ' ';
    const char *condition = find_condition(rl_line_buffer);
    bool is_in_condition = condition && condition < rl_line_buffer + start;
    if (command && (command->flags & COMMAND_TAKES_PATH) && !is_in_condition)
        return NULL;
    rl_attempted_completion_over = true;
    prompt.candidates = cJSON_CreateArray();
    if (!command || strcmp(command->name, "help") == 0) {
        for (const Command *row = commands; row->name; row++)
            add_candidate(row->name);
    } else if (prompt.terminal->phase == PHASE_STOPPED) {
        add_expression_candidates(word);
    }
    char **matches = rl_completion_matches(word, next_candidate);
    cJSON_Delete(prompt.candidates);
    return matches;
}

void prompt_open(Terminal *terminal) {
    prompt.terminal = terminal;
    prompt.is_interactive = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
    if (!prompt.is_interactive)
        return;
    setlocale(LC_CTYPE, "");
    rl_readline_name = "moonstep";
    rl_basic_word_break_characters = " \t\"'<>=~,;+*%^#&|{}()[]";
    rl_attempted_completion_function = complete;
    using_history();
    stifle_history(HISTORY_LENGTH);
    const char *home = getenv("HOME");
    if (home) {
        text_format(&prompt.history_path, "%s/.moonstep_history", home);
        read_history(text_string(&prompt.history_path));
    }
}

static void on_cancel(int number) {
    (void)number;
    prompt.is_cancelled = true;
}

/* Here Ctrl-C drops the line. Without SA_RESTART it makes libedit's read return. */
static char *edit_line(void) {
    struct sigaction cancel = {.sa_handler = on_cancel};
    struct sigaction previous;
    sigaction(SIGINT, &cancel, &previous);
    char *line = NULL;
    do {
        prompt.is_cancelled = false;
        line = readline("(moonstep) ");
        if (!line)
            puts("");
    } while (!line && prompt.is_cancelled);
    sigaction(SIGINT, &previous, NULL);
    return line;
}

static char *read_interactively(void) {
    char *line = edit_line();
    if (line && line[0]) {
        add_history(line);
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
    if (prompt.is_interactive)
        return read_interactively();
    char *line = NULL;
    size_t capacity = 0;
    ssize_t length = getline(&line, &capacity, stdin);
    if (length >= 0)
        return memset(line, ' ', byte_order_mark_length(line, (size_t)length));
    free(line);
    return NULL;
}

void prompt_close(void) {
    if (prompt.history_path.length > 0)
        write_history(text_string(&prompt.history_path));
    text_free(&prompt.history_path);
}

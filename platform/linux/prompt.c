#include "platform/prompt.h"

#include <editline/readline.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>

enum {
    HISTORY_LENGTH = 1000,
};

static struct {
    const PromptCompleter *completer;
    const char *history_path;
    volatile sig_atomic_t is_cancelled;
} editor;

static char *next_completion(const char *word, int count) {
    (void)count;
    return editor.completer->next(word);
}

static char **complete(const char *word, int start, int end) {
    (void)end;
    bool adds_space = false;
    bool has_own = editor.completer->begin(rl_line_buffer, start, word, &adds_space);
    rl_completion_append_character = adds_space ? ' ' : '\0';
    rl_attempted_completion_over = has_own;
    return has_own ? rl_completion_matches(word, next_completion) : NULL;
}

void prompt_editor_open(const PromptCompleter *completer, const char *history_path) {
    editor.completer = completer;
    editor.history_path = history_path;
    setlocale(LC_CTYPE, "");
    rl_readline_name = "moonstep";
    rl_basic_word_break_characters = PROMPT_WORD_BREAKS;
    rl_attempted_completion_function = complete;
    using_history();
    stifle_history(HISTORY_LENGTH);
    if (history_path) {
        read_history(history_path);
    }
}

static void on_cancel(int number) {
    (void)number;
    editor.is_cancelled = true;
}

/* Without SA_RESTART, Ctrl-C makes libedit's read return. */
char *prompt_editor_read(const char *prompt) {
    struct sigaction cancel = {.sa_handler = on_cancel};
    struct sigaction previous;
    sigaction(SIGINT, &cancel, &previous);
    char *line = NULL;
    do {
        editor.is_cancelled = false;
        line = readline(prompt);
        if (!line) {
            puts("");
        }
    } while (!line && editor.is_cancelled);
    sigaction(SIGINT, &previous, NULL);
    if (line && line[0]) {
        add_history(line);
    }
    return line;
}

void prompt_editor_close(void) {
    if (editor.history_path) {
        write_history(editor.history_path);
    }
}

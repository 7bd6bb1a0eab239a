/* The terminal debugger's line editor, with history and completion. The editor's state is the
 * process's, so there is one, and one thread uses it. */
#ifndef MOONSTEP_PLATFORM_PROMPT_H
#define MOONSTEP_PLATFORM_PROMPT_H

#include <stdbool.h>

/* The characters that end the word to be completed. */
#define PROMPT_WORD_BREAKS " \t\"'<>=~,;+*%^#&|{}()[]"

typedef struct PromptCompleter {
    /* Prepares the completions of `word`, which begins at offset `start` of `line`. Gives false to
     * have file names completed instead. Sets `*adds_space` if a space follows a whole word. */
    bool (*begin)(char *line, int start, const char *word, bool *adds_space);

    /* Gives each completion in turn, for the editor to free, and then NULL. */
    char *(*next)(const char *word);
} PromptCompleter;

/* `history_path` may be NULL. Both arguments must last until the editor is closed. */
void prompt_editor_open(const PromptCompleter *completer, const char *history_path);

/* Gives a line for the caller to free, or NULL at the end of the input. Ctrl-C drops the line. */
char *prompt_editor_read(const char *prompt);

/* Saves the history. */
void prompt_editor_close(void);

#endif

#include "platform/prompt.h"

#include <stdlib.h>
#include <string.h>

#include "platform/windows/console.h"

static const PromptCompleter *own_completer;

/* The console keeps the history, and cannot be given one from a file. */
void prompt_editor_open(const PromptCompleter *completer, const char *history_path) {
    (void)history_path;
    own_completer = completer;
}

/* Cuts `common` down to what it shares with `other`. */
static void keep_shared(char *common, const char *other) {
    while (*common && *common == *other++) {
        common++;
    }
    *common = '\0';
}

/* Adds what all the completions share, and lists them if there are several. */
static char *complete(const char *prompt, char *line) {
    char *word = line + strlen(line);
    while (word > line && !strchr(PROMPT_WORD_BREAKS, word[-1])) {
        word--;
    }
    bool adds_space = false;
    char *common = own_completer->begin(line, (int)(word - line), word, &adds_space)
                       ? own_completer->next(word)
                       : NULL;
    if (!common) {
        return NULL;
    }
    bool has_several = false;
    for (char *other; (other = own_completer->next(word)); has_several = true) {
        printf("%s%s  %s", has_several ? "" : "\n", has_several ? "" : common, other);
        keep_shared(common, other);
        free(other);
    }
    if (has_several) {
        printf("\n%s%s", prompt, line);
    }
    char *more = NULL;
    int length =
        asprintf(&more, "%s%s", common + strlen(word), adds_space && !has_several ? " " : "");
    free(common);
    return length < 0 ? NULL : more;
}

char *prompt_editor_read(const char *prompt) {
    char *line = console_read_line(prompt, complete);
    if (line) {
        line[strlen(line) - 1] = '\0';
    } else {
        puts("");
    }
    return line;
}

void prompt_editor_close(void) {
}

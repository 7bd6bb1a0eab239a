#include "platform/line_editor.h"

#include <dlfcn.h>
#include <histedit.h>
#include <locale.h>
#include <stdbool.h>
#include <stdlib.h>

enum {
    HISTORY_LENGTH = 1000
};

/* clang-format off */
#define LIBEDIT_FUNCTIONS(EACH) \
    EACH(el_end) EACH(el_get) EACH(el_gets) EACH(el_init) EACH(el_set) EACH(el_source) \
    EACH(history) EACH(history_end) EACH(history_init)
/* clang-format on */

static struct {
#define DECLARE(name) __typeof__(name) *(name);
    LIBEDIT_FUNCTIONS(DECLARE)
#undef DECLARE
} libedit;

struct LineEditor {
    EditLine *line;
    History *history;
    locale_t locale; /* UTF-8, or libedit would drop all but ASCII. The program keeps its own. */
    const char *prompt;
};

#ifdef MOONSTEP_BUNDLED
static bool load_libedit(void) {
#define LOAD(name) libedit.name = name;
    LIBEDIT_FUNCTIONS(LOAD)
#undef LOAD
    return true;
}
#else
static bool load_libedit(void) {
    void *library = dlopen(LIBEDIT_NAME, RTLD_NOW | RTLD_LOCAL);
    bool is_loaded = library != NULL;
#define LOAD(name) is_loaded &= library && (libedit.name = dlsym(library, #name)) != NULL;
    LIBEDIT_FUNCTIONS(LOAD)
#undef LOAD
    return is_loaded;
}
#endif

static const char *current_prompt(EditLine *line) {
    LineEditor *editor;
    libedit.el_get(line, EL_CLIENTDATA, &editor);
    return editor->prompt;
}

void line_editor_close(LineEditor *editor) {
    if (editor == NULL) {
        return;
    }
    if (editor->line != NULL) {
        libedit.el_end(editor->line);
    }
    if (editor->history != NULL) {
        libedit.history_end(editor->history);
    }
    if (editor->locale != NULL) {
        freelocale(editor->locale);
    }
    free(editor);
}

static void editor_configure(LineEditor *editor) {
    HistEvent event;
    libedit.history(editor->history, &event, H_SETSIZE, HISTORY_LENGTH);
    libedit.el_set(editor->line, EL_CLIENTDATA, editor);
    libedit.el_set(editor->line, EL_PROMPT, current_prompt);
    libedit.el_set(editor->line, EL_HIST, libedit.history, editor->history);
    libedit.el_set(editor->line, EL_EDITOR, "emacs");
    libedit.el_set(editor->line, EL_SIGNAL, 1);
    libedit.el_source(editor->line, NULL);
}

static bool editor_start(LineEditor *editor) {
    editor->locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    locale_t program_locale = uselocale(editor->locale);
    editor->history = libedit.history_init();
    editor->line = libedit.el_init("moonstep", stdin, stdout, stderr);
    bool has_started = editor->line != NULL && editor->history != NULL;
    if (has_started) {
        editor_configure(editor);
    }
    uselocale(program_locale);
    return has_started;
}

const char *line_editor_open(LineEditor **editor) {
    *editor = NULL;
    if (!load_libedit()) {
        return "the prompt needs " LIBEDIT_NAME ", which could not be loaded";
    }
    *editor = calloc(1, sizeof **editor);
    return *editor != NULL && editor_start(*editor) ? NULL : "cannot start the line editor";
}

const char *line_editor_read(LineEditor *editor, const char *prompt) {
    int length;
    editor->prompt = prompt;
    fflush(stdout);
    locale_t program_locale = uselocale(editor->locale);
    /* libedit would show the prompt first, and a key pressed at once could lose its meaning. */
    libedit.el_set(editor->line, EL_PREP_TERM, 1);
    const char *line = libedit.el_gets(editor->line, &length);
    uselocale(program_locale);
    return line;
}

void line_editor_remember(LineEditor *editor, const char *entry) {
    HistEvent event;
    locale_t program_locale = uselocale(editor->locale);
    libedit.history(editor->history, &event, H_ENTER, entry);
    uselocale(program_locale);
}

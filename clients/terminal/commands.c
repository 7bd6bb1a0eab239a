#include "terminal/commands.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

enum {
    STOP = COMMAND_NEEDS_STOP,
    ARGUMENT = COMMAND_NEEDS_ARGUMENT,
    REPEATS = COMMAND_REPEATS,
    PATH = COMMAND_TAKES_PATH,
    USAGE_WIDTH = 38,
};

static const char SPACES[] = " \t\r\n";

static CommandFunction command_help, command_info;

const Command commands[] = {
    {"break", "b", "[PLACE] [if CONDITION]", "Stop at LINE, FILE:LINE or FUNCTION", command_break,
     PATH},
    {"tbreak", NULL, "[PLACE] [if CONDITION]", "Stop there once", command_tbreak, PATH},
    {"logpoint", NULL, "[FILE:]LINE MESSAGE", "Print MESSAGE there, with {EXPRESSION} filled in",
     command_logpoint, PATH | ARGUMENT},
    {"capture", NULL, "PLACE [if CONDITION]", "Save a snapshot there once, without stopping",
     command_capture, PATH | ARGUMENT},
    {"watch", NULL, "VARIABLE [if CONDITION]", "Stop when a variable or field changes",
     command_watch, STOP | ARGUMENT},
    {"condition", NULL, "NUMBER [CONDITION]", "Change a breakpoint's condition", command_condition,
     ARGUMENT},
    {"delete", "d", "[NUMBER]...", "Remove these breakpoints, or all", command_delete, 0},
    {"breakpoints", NULL, "", "List the breakpoints", command_breakpoints, 0},
    {"catch", NULL, "FILTER... [if CONDITION]",
     "Stop at these errors: uncaught, host, coroutine, all, none", command_catch, ARGUMENT},
    {"continue", "c", "", "Run until something stops the program, or Ctrl-C", command_continue,
     REPEATS},
    {"pause", NULL, "", "Stop a running program", command_pause, 0},
    {"next", "n", "[COUNT]", "Run to the next line, over calls", command_next, STOP | REPEATS},
    {"step", "s", "[COUNT]", "Run to the next line, into calls", command_step, STOP | REPEATS},
    {"finish", "stepout", "", "Run until this function returns", command_finish, STOP | REPEATS},
    {"record", NULL, "[stop]", "Keep history from here on, or drop it", command_record, STOP},
    {"back", NULL, "[COUNT]", "Step backwards in a recorded run", command_back, STOP | REPEATS},
    {"reverse-continue", "rc", "", "Run backwards until a breakpoint or watch",
     command_reverse_continue, STOP | REPEATS},
    {"restart-frame", NULL, "", "Run the selected function again from its start",
     command_restart_frame, STOP},
    {"jump", NULL, "LINE", "Go to a line of this function, running nothing", command_jump,
     STOP | ARGUMENT},
    {"reload", NULL, "[FILE]", "Give a file's functions the code that it holds now", command_reload,
     PATH},
    {"profile", NULL, "[SECONDS] [FILE]", "Let the program run, and show where its time goes",
     command_profile, PATH},
    {"backtrace", "bt", "[COUNT]", "Show the stack", command_backtrace, 0},
    {"frame", "f", "[NUMBER]", "Select a frame, and show it", command_frame, STOP},
    {"up", NULL, "[COUNT]", "Select the caller", command_up, STOP | REPEATS},
    {"down", NULL, "[COUNT]", "Select the function that was called", command_down, STOP | REPEATS},
    {"list", "l", "[[FILE:]LINE]", "Show source code, or more of it", command_list, PATH | REPEATS},
    {"locals", NULL, "", "Show the frame's local variables", command_locals, STOP},
    {"upvalues", NULL, "", "Show its upvalues", command_upvalues, STOP},
    {"globals", NULL, "", "Show its globals", command_globals, STOP},
    {"registry", NULL, "", "Show the registry", command_registry, STOP},
    {"print", "p", "EXPRESSION", "Show a value, and what is in it", command_print, STOP | ARGUMENT},
    {"expand", "x", "ROW", "Show what is in a row above, such as [metatable]", command_expand,
     STOP | ARGUMENT},
    {"more", NULL, "", "Go on with a list that was cut", command_more, STOP | REPEATS},
    {"set", NULL, "VARIABLE = EXPRESSION", "Assign, or run any statement", command_set,
     STOP | ARGUMENT},
    {"display", NULL, "[EXPRESSION]", "Show a value at every stop", command_display, 0},
    {"undisplay", NULL, "[NUMBER]", "Stop showing it, or all", command_undisplay, 0},
    {"coroutines", NULL, "[NUMBER]", "List the coroutines, or show the stack of one",
     command_coroutines, STOP},
    {"snapshot", NULL, "FILE", "Save the state, to open it later or elsewhere", command_snapshot,
     PATH | ARGUMENT},
    {"heap", NULL, "[FILE]", "Show what holds the memory, or has grown since a snapshot",
     command_heap, PATH},
    {"retainers", NULL, "EXPRESSION", "Show the paths that keep a value alive", command_retainers,
     ARGUMENT},
    {"thread", NULL, "[NUMBER]", "List the Lua states, or select one", command_thread, 0},
    {"info", "i", "WHAT", "As in gdb: breakpoints, locals, threads and so on", command_info,
     ARGUMENT},
    {"help", "h", "[COMMAND]", "Describe the commands", command_help, 0},
    {"quit", "q", "", "Leave an attached program running, or end one begun by run", NULL, 0},
    {0},
};

/* What else gdb and delve call them. */
static const struct {
    const char *word;
    const char *command;
} synonyms[] = {
    {"run", "continue"},      {"r", "continue"},     {"where", "backtrace"},
    {"stack", "backtrace"},   {"threads", "thread"}, {"exit", "quit"},
    {"detach", "quit"},       {"args", "locals"},    {"interrupt", "pause"},
    {"reverse-step", "back"}, {"pr", "print"},
};

static bool is_word(const char *name, const char *word, size_t length) {
    return name && strlen(name) == length && strncmp(name, word, length) == 0;
}

const Command *command_find(const char *line) {
    const char *word = line + strspn(line, SPACES);
    size_t length = strcspn(word, SPACES);
    for (size_t index = 0; index < COUNT_OF(synonyms); index++) {
        if (is_word(synonyms[index].word, word, length)) {
            word = synonyms[index].command;
            length = strlen(word);
        }
    }
    const Command *found = NULL;
    int count = 0;
    for (const Command *command = commands; command->name; command++) {
        if (is_word(command->name, word, length) || is_word(command->alias, word, length)) {
            return command;
        }
        if (strncmp(command->name, word, length) == 0) {
            found = command;
            count++;
        }
    }
    return count == 1 ? found : NULL;
}

char *split_word(char *text) {
    char *end = text + strcspn(text, SPACES);
    char *next = end + strspn(end, SPACES);
    *end = '\0';
    return next;
}

bool parse_number(const char *word, int fallback, int *number) {
    char *end = NULL;
    long value = word[0] ? strtol(word, &end, 10) : fallback;
    if (end && (*end != '\0' || value < 0 || value > INT_MAX / 2)) {
        say(STYLE_ERROR, "\"%s\" is not a number from 0 to %d.\n", word, INT_MAX / 2);
        return false;
    }
    *number = (int)value;
    return true;
}

static void describe(const Command *command) {
    Text usage = {0};
    text_format(&usage, "%s%s%s %s", command->name, command->alias ? ", " : "",
                command->alias ? command->alias : "", command->usage);
    say(STYLE_NAME, "%-*s", USAGE_WIDTH, text_string(&usage));
    say(STYLE_PLAIN, "%s\n", command->summary);
    text_free(&usage);
}

static const Command *find_or_complain(const char *word) {
    const Command *command = command_find(word);
    if (!command) {
        say(STYLE_ERROR, "\"%s\" is no command, or starts several. Type help for the list.\n",
            word);
    }
    return command;
}

static void command_help(Terminal *terminal, char *argument) {
    (void)terminal;
    const Command *chosen = argument[0] ? find_or_complain(argument) : NULL;
    for (const Command *command = commands; command->name; command++) {
        if (command == chosen || !argument[0]) {
            describe(command);
        }
    }
}

static void command_info(Terminal *terminal, char *argument) {
    static char topics[][sizeof "breakpoints"] = {
        "breakpoints", "locals",     "args",    "upvalues", "globals",
        "frame",       "coroutines", "threads", "display",
    };
    for (size_t index = 0; index < COUNT_OF(topics); index++) {
        if (strncmp(topics[index], argument, strlen(argument)) == 0) {
            command_execute(terminal, topics[index]);
            return;
        }
    }
    say(STYLE_ERROR, "There is no information on \"%s\".\n", argument);
}

bool command_execute(Terminal *terminal, char *line) {
    for (size_t length = strlen(line); length > 0 && isspace((unsigned char)line[length - 1]);) {
        line[--length] = '\0';
    }
    line += strspn(line, SPACES);
    if (line[0] == '\0' || line[0] == '#') {
        return true;
    }
    terminal->interruptions = 0;
    char *argument = split_word(line);
    const Command *command = find_or_complain(line);
    if (!command) {
        return true;
    }
    if (!command->function) {
        return false;
    }
    bool is_missing = (command->flags & ARGUMENT) && !argument[0];
    if (is_missing || (!command->usage[0] && argument[0])) {
        say(STYLE_ERROR, "Usage: %s %s\n", command->name, command->usage);
    } else if (!(command->flags & STOP) || terminal_require_stop(terminal)) {
        command->function(terminal, argument);
    }
    return true;
}

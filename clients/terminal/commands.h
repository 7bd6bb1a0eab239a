/* The terminal debugger's commands. Each is a row in commands.c and a function here, which gets the
 * rest of the line without the spaces around it. */
#ifndef MOONSTEP_TERMINAL_COMMANDS_H
#define MOONSTEP_TERMINAL_COMMANDS_H

#include "terminal/terminal.h"

typedef void CommandFunction(Terminal *terminal, char *argument);

typedef enum CommandFlag {
    COMMAND_NEEDS_STOP = 1 << 0,
    COMMAND_NEEDS_ARGUMENT = 1 << 1,
    COMMAND_REPEATS = 1 << 2,    /* An empty line runs it again. */
    COMMAND_TAKES_PATH = 1 << 3, /* For completion. */
} CommandFlag;

typedef struct Command {
    const char *name;
    const char *alias;
    const char *usage;
    const char *summary;
    CommandFunction *function; /* NULL for quit. */
    unsigned flags;
} Command;

/* Ends with a row that has no name. */
extern const Command commands[];

/* The command that the line's first word names in full, by its alias, or as the only one that
 * starts so. */
const Command *command_find(const char *line);

/* Gives false when the user quits. */
bool command_execute(Terminal *terminal, char *line);

/* Ends the first word of `text`, and gives the next. */
char *split_word(char *text);

/* Reads a whole number from 0 up, with `fallback` for an empty word. */
bool parse_number(const char *word, int fallback, int *number);

/* breakpoints.c */
CommandFunction command_break, command_tbreak, command_logpoint, command_watch, command_condition,
    command_delete, command_breakpoints, command_catch;

/* The `if` that starts a condition, or NULL. */
char *find_condition(char *text);

/* Gives the number of the breakpoint that was hit, or 0, and removes temporary ones. */
int breakpoints_take_hit(Terminal *terminal, const cJSON *identifiers);
CommandFunction command_capture;
void breakpoints_update(Terminal *terminal, const cJSON *event);
bool breakpoints_has_line(const Terminal *terminal, const cJSON *source, int line);
void breakpoints_remove_all(Terminal *terminal);

/* After a reload, moves the file's breakpoints with their statements, as an editor does. */
void breakpoints_follow_edits(Terminal *terminal, const cJSON *source);
void breakpoints_free(Terminal *terminal);

/* running.c */
CommandFunction command_continue, command_pause, command_next, command_step, command_finish,
    command_record, command_back, command_reverse_continue, command_restart_frame, command_jump,
    command_reload, command_thread;

/* profile.c */
CommandFunction command_profile;

/* events.c */
void stop_show(Terminal *terminal, const cJSON *stop);
void exit_code_show(int code);

/* snapshot.c */
CommandFunction command_snapshot;
void snapshot_save_capture(Terminal *terminal, const cJSON *event);

/* leaks.c */
CommandFunction command_heap, command_retainers;

/* frames.c */
CommandFunction command_backtrace, command_frame, command_up, command_down, command_list;
bool frame_select(Terminal *terminal, int level);
void frame_show(Terminal *terminal);

/* A DAP source for a path that the user typed, or with "" a copy of the selected frame's. */
cJSON *source_named(Terminal *terminal, const char *path);
bool source_is_same(const cJSON *left, const cJSON *right);

/* Reads the copy that the user edits, or else the program's. */
bool source_read_as_edited(Terminal *terminal, const cJSON *source, Text *text);
const char *source_title(const cJSON *source);

/* Reads LINE or FILE:LINE, and cuts `text` down to the file. False if it is neither. */
bool split_location(char *text, int *line);

/* values.c */
CommandFunction command_print, command_set, command_locals, command_upvalues, command_globals,
    command_coroutines, command_registry, command_expand, command_more, command_display,
    command_undisplay;
void values_forget(Terminal *terminal);
void values_show_returned(Terminal *terminal);
void displays_show(Terminal *terminal);

/* Tells the user if not, since a hit that cannot be saved may never come again. */
bool snapshot_can_save_capture(void);

#endif

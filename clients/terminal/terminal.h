/* The terminal debugger's session: one more client of the protocol. One thread runs all of it.
 *
 * A function that fails has already told the user why.
 */
#ifndef MOONSTEP_TERMINAL_TERMINAL_H
#define MOONSTEP_TERMINAL_TERMINAL_H

#include "launch/program.h"
#include "library/client.h"
#include "profile/profile.h"
#include "terminal/screen.h"
#include "text/array.h"
#include "text/legacy.h"

typedef enum UserBreakpointKind {
    BREAKPOINT_LINE,
    BREAKPOINT_FUNCTION,
    BREAKPOINT_WATCH,
} UserBreakpointKind;

typedef struct UserBreakpoint {
    int number; /* The user's. */
    UserBreakpointKind kind;
    bool is_temporary;
    cJSON *source;  /* For a line. */
    Text text;      /* Of that source, as it was when the line was counted in it. */
    cJSON *request; /* As it is sent. */
    cJSON *status;  /* As the server last reported it. */
} UserBreakpoint;

typedef enum Phase {
    PHASE_CONFIGURING, /* A program that waits for a client has not begun. */
    PHASE_RUNNING,
    PHASE_STOPPED,
    PHASE_ENDED,
} Phase;

typedef struct Terminal {
    DapClient *client;
    Phase phase;
    int64_t attach_request;
    bool is_far;        /* The client talks to the far side's adapter, and not to a server. */
    bool launches_far;  /* That adapter starts the program. */
    bool has_far_paths; /* No folder is mapped, so every path is the far side's. */
    cJSON *compared;    /* The paths of the frames that were shown; NULL without mappings. */
    Encoding encoding;  /* Of the files that are read on this side. */
    bool has_begun;     /* The other end has answered `initialize`. */
    bool is_cut_off;    /* The connection broke before the program ended. */
    int exit_code;
    bool is_exec;
    Program *command;  /* That of `exec`, until it has exited. */
    int first_process; /* The one that the user has named or started, or 0. */
    bool has_workers;  /* Another one has joined, so each stop names its process. */
    Text *error;       /* Why the server refused to attach. */
    uv_signal_t interrupt;
    int interruptions; /* How often Ctrl-C was pressed during this command. */
    bool has_stepped;  /* The last stop was the end of a step. */
    bool has_stacks;   /* The server has shown them from memory, since the program did not stop. */

    int thread;   /* The selected state. */
    cJSON *stop;  /* The thread and the process of its last stop. */
    cJSON *stops; /* The last `stopped` body of each other state that is stopped. */
    int level;    /* The selected frame, from 0. */
    int depth;    /* How many frames there are. */
    cJSON *frame;
    cJSON *listed_source; /* Where `list` goes on. */
    int listed_line;

    cJSON *rows;        /* Those with children that were shown at this stop, the latest first. */
    int more_reference; /* Where `more` goes on, or 0. */
    int more_start;
    const char *more_indent;

    ARRAY(UserBreakpoint) breakpoints;
    int last_breakpoint;
    cJSON *filters;  /* The error filters that are on, with their conditions. */
    cJSON *displays; /* Expressions, each under its number. */
    int last_display;
    Profile *profile; /* The one that is being taken, or NULL. */
} Terminal;

/* These take the arguments of the request of that kind, and give the exit code. */
int terminal_attach(const Address *address, const char *token, const cJSON *attach, Text *error);
int terminal_attach_process(int pid, const cJSON *attach, Text *error);
int terminal_run(const cJSON *launch, Text *error);
int terminal_exec(const cJSON *launch, Text *error);

/* `options` are the target of sampling_start, with `output` and `json`. */
int terminal_profile(const cJSON *options, double seconds, Text *error);

/* A NULL word gives the default. */
bool profile_parse_seconds(const char *word, double *seconds, Text *error);

/* The options are those of snapshot/observer.h, with `output` and perhaps `thread`. */
int terminal_snapshot(const cJSON *options, Text *error);

/* Any of those, on the far side of the setting `via`. */
int terminal_via(const cJSON *settings, bool launches, Text *error);

/* `later_path` may be NULL. The options are `json` and `retainers`. */
int terminal_heap(const char *path, const char *later_path, const cJSON *options, Text *error);

/* Serves the user until they quit or the program ends. Takes over `arguments`. */
void terminal_debug(Terminal *terminal, cJSON *arguments, Text *error);
void terminal_free(Terminal *terminal);

/* The arguments with which to attach to a program that we have started. */
cJSON *terminal_launch_arguments(const cJSON *launch);

/* Takes over `arguments`. Gives the body for the caller to delete, or NULL. Ctrl-C cancels it. */
cJSON *terminal_request(Terminal *terminal, const char *command, cJSON *arguments);

/* The same, when a failure is not worth telling. */
cJSON *terminal_try(Terminal *terminal, const char *command, cJSON *arguments);

/* Like terminal_request, for what the session cannot do without: Ctrl-C does not cancel it. */
cJSON *terminal_insist(Terminal *terminal, const char *command, cJSON *arguments);

/* Arguments that name the selected state, or the selected frame. */
cJSON *terminal_thread_arguments(const Terminal *terminal);
cJSON *terminal_frame_arguments(const Terminal *terminal);

/* Ends a session that the server has refused. */
void terminal_fail(Terminal *terminal, const char *reason);

/* Ends the configuration, if it has not ended. */
void terminal_start(Terminal *terminal);

/* Begins to end a session of `exec`, if its command has exited. */
void terminal_leave_if_exited(Terminal *terminal);

/* Pauses the program if it runs. */
bool terminal_require_stop(Terminal *terminal);

/* The same, but for a program that reaches no safe point it shows the stacks, and gives up. */
bool terminal_try_stop(Terminal *terminal);

/* Sends a request that resumes the program, and gives whether it did. */
bool terminal_let_run(Terminal *terminal, const char *command, cJSON *arguments);

/* The same, and waits until it stops or ends. */
void terminal_resume(Terminal *terminal, const char *command, cJSON *arguments);

/* Shows what happens until the program stops or ends. Ctrl-C pauses it. */
void terminal_await_stop(Terminal *terminal);

/* Shows one message, and deletes it. */
void terminal_take_message(Terminal *terminal, cJSON *message);

/* Waits for one message and shows it, unless Ctrl-C or the end of the connection comes first. */
void terminal_await_message(Terminal *terminal);

/* Shows what has happened since the last command. */
void terminal_catch_up(Terminal *terminal);

#endif

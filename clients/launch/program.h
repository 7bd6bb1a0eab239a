/* A launched program. It belongs to the thread that runs its loop. */
#ifndef MOONSTEP_LAUNCH_PROGRAM_H
#define MOONSTEP_LAUNCH_PROGRAM_H

#include <uv.h>

#include "dap/message.h"

enum {
    /* How long a program may take to start listening, in milliseconds. Only one that never will
     * takes this long. */
    PROGRAM_START_LIMIT = 30 * 1000,
};

typedef struct Program Program;

typedef enum ProgramStreams {
    PROGRAM_PIPED,        /* All three streams are pipes to us. */
    PROGRAM_FOREGROUND,   /* It has our streams, and gets the terminal's Ctrl-C. */
    PROGRAM_DETACHED,     /* It has our streams or platform/pty.h's, and Ctrl-C reaches only us. */
    PROGRAM_NO_INPUT,     /* The same, with nothing to read. */
    PROGRAM_PIPED_ERRORS, /* As the last, but its standard error is a pipe to us. */
} ProgramStreams;

typedef struct ProgramHandlers {
    /* For a piped program: `stream` is "stdout" or "stderr". No character is split. */
    void (*output)(void *context, const char *stream, const char *bytes, size_t length);

    /* The last call, after all output. Death by a signal is 128 plus its number, as in a shell. */
    void (*exited)(void *context, int code);
} ProgramHandlers;

/* Starts a plan (launch/plan.h). The program is freed once it has exited, and is killed if this
 * process ends first, however that happens. */
Program *program_start(uv_loop_t *loop, const cJSON *plan, ProgramStreams streams,
                       const ProgramHandlers *handlers, void *context, Text *error);

int program_pid(const Program *program);

/* Signals what it has started too, unless it is in the foreground. */
void program_signal(Program *program, int number);

/* For a piped program. */
bool program_write_input(Program *program, const char *bytes, size_t length);
void program_close_input(Program *program);
void program_pause_output(Program *program, bool paused);

/* Delivers at once what the program has written so far. */
void program_flush_output(Program *program);

#endif

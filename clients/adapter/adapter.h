/* The debug adapter: DAP on standard input and output. It launches a program or finds one, and then
 * relays between the editor and the server in that program. One thread runs all of it. */
#ifndef MOONSTEP_ADAPTER_ADAPTER_H
#define MOONSTEP_ADAPTER_ADAPTER_H

#include "adapter/console.h"
#include "adapter/relay.h"
#include "adapter/supervisor.h"
#include "launch/program.h"
#include "launch/via.h"
#include "multiplexer/multiplexer.h"

/* A run lasts from a launch, attach or restart until the relay has closed and any program that we
 * launched has exited. */
typedef struct Run {
    bool is_active;
    bool is_launch;
    cJSON *typed;             /* The arguments of the launch or attach, */
    cJSON *configuration;     /* and their normal form for this run. */
    cJSON *opening;           /* The request that began the run, until a server takes it over. */
    Program *program;         /* One in the debug console, */
    Supervisor *supervisor;   /* or one in a terminal. */
    int pid;                  /* Of either, while it lives; else 0. */
    int stopped_thread;       /* The last to stop, until it is resumed; else 0. */
    cJSON *compared;          /* The paths of frames, if the server may lack the editor's files. */
    Via *via;                 /* The way to the adapter that does the work, until it closes. */
    Multiplexer *multiplexer; /* In place of one server, until the relay closes. */
    bool is_far;              /* The run has or had one. */
    bool is_under_way;        /* The launch or attach has succeeded. */
    bool is_ending;           /* The editor has asked for the end, so that is no news. */
    bool is_piped;
    bool has_logged; /* The server has sent a logpoint's message or a warning. */
    bool has_exit_code;
    int exit_code;
    bool awaits_banner; /* The server's "listening on" line, which is of no use in a console. */
} Run;

typedef struct Adapter {
    uv_loop_t loop;
    uv_timer_t grace;
    uv_signal_t signals[3];
    Connection *editor; /* NULL once it has closed. */
    cJSON *initialize_arguments;
    cJSON *waiting; /* A restart or disconnect that waits for the run to end. */
    Relay relay;
    Console console;
    Run run;
    Text *error; /* Why the connection to the editor broke. */
} Adapter;

/* Serves one editor, and gives the exit code. */
int adapter_main(Text *error);

/* These take over the message. The first gives its number, or 0. */
int64_t adapter_send(Adapter *adapter, cJSON *message);
void adapter_refuse(Adapter *adapter, cJSON *request, const char *reason);

/* Called at the end of each run. */
void adapter_run_ended(Adapter *adapter);

/* Begins a run with the current configuration. `request` is answered once it is under way. */
void run_begin(Adapter *adapter, cJSON *request);

/* Ends a launched program, by force if it takes too long, and leaves an attached one running. */
void run_end(Adapter *adapter);

/* Asks a launched program to end, which it may decline. An attached one is left running. */
void run_terminate(Adapter *adapter);

/* Holds back the program and the server while the editor is behind with reading. */
void run_pause(Adapter *adapter, bool paused);

extern const RelayHandlers run_relay_handlers;

/* Adds what the adapter itself can do. */
void capabilities_add_own(cJSON *capabilities);

#endif

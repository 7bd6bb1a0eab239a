/* Runs a program in the editor's terminal.
 *
 * An editor starts a command there and tells nothing more of it. So the command is this program
 * again, as `moonstep-cli supervise`: it gets the plan from the adapter, starts it, and reports the
 * pid and the exit code. The two talk in DAP events over pipes that the adapter holds, which the
 * supervisor opens by name. No argument or variable of the program passes through a shell.
 */
#ifndef MOONSTEP_ADAPTER_SUPERVISOR_H
#define MOONSTEP_ADAPTER_SUPERVISOR_H

#include "transport/connection.h"

typedef struct Supervisor Supervisor;

typedef struct SupervisorHandlers {
    void (*started)(void *context, int pid);

    /* The last call. `reason` is NULL if the program ran and exited with `code`. */
    void (*ended)(void *context, int code, const char *reason);
} SupervisorHandlers;

/* The adapter's end. Takes over `plan`, and adds to `command` the words for the editor to run. */
Supervisor *supervisor_open(uv_loop_t *loop, cJSON *plan, cJSON *command,
                            const SupervisorHandlers *handlers, void *context, Text *error);

void supervisor_signal(Supervisor *supervisor, int number);

/* Gives up on it. A program that it has started is killed. */
void supervisor_abort(Supervisor *supervisor, const char *reason);

/* The other end. Gives the exit code. */
int supervisor_main(const char *input_path, const char *output_path, Text *error);

#endif

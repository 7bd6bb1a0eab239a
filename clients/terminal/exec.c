/* `exec`: a session with every Lua that a command starts. */
#include <stdio.h>

#include "launch/plan.h"
#include "multiplexer/multiplexer.h"
#include "platform/job.h"
#include "platform/pty.h"
#include "platform/tty.h"
#include "terminal/terminal.h"

/* The response comes after all that the processes have sent, and ends the session. */
void terminal_leave_if_exited(Terminal *terminal) {
    if (terminal->is_exec && !terminal->command && terminal->phase != PHASE_CONFIGURING) {
        client_send(terminal->client, message_request("disconnect", NULL));
    }
}

static void on_command_exited(void *context, int code) {
    Terminal *terminal = context;
    terminal->command = NULL;
    terminal->exit_code = code;
    terminal_leave_if_exited(terminal);
}

/* Commands from a pipe are not for the host to read. */
static void start_command(Terminal *terminal, const cJSON *plan, Text *error) {
    static const ProgramHandlers handlers = {.exited = on_command_exited};
    bool has_terminal = tty_is_terminal(stdin);
    int status = has_terminal ? pty_open() : 0;
    if (status < 0) {
        text_format(error, "cannot make a terminal for the command: %s", uv_strerror(status));
        return;
    }
    terminal->command = program_start(client_loop(terminal->client), plan,
                                      has_terminal ? PROGRAM_DETACHED : PROGRAM_NO_INPUT, &handlers,
                                      terminal, error);
}

/* Gives the exit code. */
static int debug_command(Terminal *terminal, const cJSON *launch, Text *error) {
    terminal->is_exec = true;
    terminal->first_process = program_pid(terminal->command);
    job_begin(terminal->first_process);
    terminal_debug(terminal, terminal_launch_arguments(launch), error);
    job_end();
    int code = terminal->command ? EXIT_SUCCESS : terminal->exit_code;
    if (terminal->command) {
        program_signal(terminal->command, SIGKILL); /* Before the session ends and resumes it. */
    }
    terminal_free(terminal);
    return code;
}

int terminal_exec(const cJSON *launch, Text *error) {
    MultiplexerPipes pipes;
    Multiplexer *multiplexer = multiplexer_await(NULL, &pipes, error);
    if (!multiplexer) {
        return EXIT_FAILURE;
    }
    Terminal terminal = {.client = client_open_pipes(pipes.input, pipes.output, error)};
    cJSON *plan =
        plan_make_command((Arguments){launch, error}, multiplexer_invitation(multiplexer));
    if (plan) {
        start_command(&terminal, plan, error);
    }
    cJSON_Delete(plan);
    int code = EXIT_FAILURE;
    if (terminal.command) {
        code = debug_command(&terminal, launch, error);
    } else if (terminal.client) {
        client_close(terminal.client);
    }
    multiplexer_finish(multiplexer);
    pty_close();
    return error->length > 0 ? EXIT_FAILURE : code;
}

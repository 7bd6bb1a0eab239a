#include "terminal/terminal.h"

#include <stdio.h>
#include <string.h>

#include "launch/plan.h"
#include "launch/via.h"
#include "library/processes.h"
#include "multiplexer/multiplexer.h"
#include "platform/child.h"
#include "platform/job.h"
#include "platform/tty.h"
#include "snapshot/viewer.h"
#include "terminal/commands.h"
#include "terminal/prompt.h"
#include "transport/token.h"

enum {
    /* Milliseconds for the server to answer what needs no Lua. */
    ANSWER_LIMIT = 10 * 1000,
};

typedef enum RequestMode {
    REQUEST_PLAIN,
    REQUEST_QUIET,
    REQUEST_UNCANCELLABLE,
} RequestMode;

static cJSON *ask(Terminal *terminal, const char *command, cJSON *arguments, RequestMode mode) {
    DapClient *client = terminal->client;
    Text error = {0};
    fflush(stdout);
    int interruptions = terminal->interruptions;
    int64_t sequence = client_send(client, message_request(command, arguments));
    cJSON *body = client_result(client, sequence, CLIENT_WAIT_FOREVER, &error);
    if (!body && terminal->interruptions != interruptions) {
        if (mode != REQUEST_UNCANCELLABLE) {
            cJSON *cancel = cJSON_CreateObject();
            cJSON_AddNumberToObject(cancel, "requestId", (double)sequence);
            client_send(client, message_request("cancel", cancel));
        }
        text_truncate(&error, 0);
        body = client_result(client, sequence, ANSWER_LIMIT, &error);
    }
    if (!body && mode != REQUEST_QUIET) {
        say(STYLE_ERROR, "%s\n", text_string(&error));
    }
    text_free(&error);
    return body;
}

cJSON *terminal_request(Terminal *terminal, const char *command, cJSON *arguments) {
    return ask(terminal, command, arguments, REQUEST_PLAIN);
}

cJSON *terminal_try(Terminal *terminal, const char *command, cJSON *arguments) {
    return ask(terminal, command, arguments, REQUEST_QUIET);
}

cJSON *terminal_insist(Terminal *terminal, const char *command, cJSON *arguments) {
    return ask(terminal, command, arguments, REQUEST_UNCANCELLABLE);
}

cJSON *terminal_thread_arguments(const Terminal *terminal) {
    cJSON *arguments = cJSON_CreateObject();
    cJSON_AddNumberToObject(arguments, "threadId", terminal->thread);
    return arguments;
}

cJSON *terminal_frame_arguments(const Terminal *terminal) {
    cJSON *arguments = cJSON_CreateObject();
    if (terminal->frame) {
        cJSON_AddNumberToObject(arguments, "frameId",
                                (double)json_integer(terminal->frame, "id", 0));
    }
    return arguments;
}

static void on_interrupt(uv_signal_t *handle, int number) {
    (void)number;
    Terminal *terminal = handle->data;
    terminal->interruptions++;
    client_interrupt(terminal->client);
}

/* Takes over `arguments`. */
static bool begin(Terminal *terminal, cJSON *arguments, Text *error) {
    cJSON *initialize_arguments = cJSON_CreateObject();
    cJSON_AddStringToObject(initialize_arguments, "clientID", "moonstep-cli");
    cJSON_AddStringToObject(initialize_arguments, "adapterID", "moonstep");
    cJSON_AddTrueToObject(initialize_arguments, "supportsVariablePaging");
    DapClient *client = terminal->client;
    int64_t sequence = client_send(client, message_request("initialize", initialize_arguments));
    /* A login may wait for a person, who can also press Ctrl-C. */
    int64_t limit = terminal->is_far ? CLIENT_WAIT_FOREVER : ANSWER_LIMIT;
    cJSON *capabilities = client_result(client, sequence, limit, error);
    const char *command = terminal->launches_far ? "launch" : "attach";
    terminal->attach_request = client_send(client, message_request(command, arguments));
    const cJSON *filter = NULL;
    cJSON_ArrayForEach(filter, json_member(capabilities, "exceptionBreakpointFilters")) {
        if (json_is_true(filter, "default")) {
            cJSON_AddStringToObject(json_append_object(terminal->filters), "filterId",
                                    json_string(filter, "filter", ""));
        }
    }
    terminal->has_begun = capabilities != NULL;
    cJSON_Delete(capabilities);
    return terminal->has_begun;
}

void terminal_fail(Terminal *terminal, const char *reason) {
    text_format(terminal->error, "%s%s", terminal->launches_far ? "" : "cannot attach: ", reason);
    terminal->phase = PHASE_ENDED;
}

/* The lines that are typed here are commands, so the program must not wait for any. */
static void close_far_input(Terminal *terminal) {
    cJSON *arguments = cJSON_CreateObject();
    cJSON_AddStringToObject(arguments, "expression", "^D");
    cJSON_AddStringToObject(arguments, "context", "repl");
    cJSON_Delete(terminal_try(terminal, "evaluate", arguments));
}

void terminal_start(Terminal *terminal) {
    if (terminal->phase != PHASE_CONFIGURING) {
        return;
    }
    Text error = {0};
    client_send(terminal->client, message_request("configurationDone", NULL));
    cJSON *body = client_result(terminal->client, terminal->attach_request, ANSWER_LIMIT, &error);
    if (body) {
        terminal->phase = PHASE_RUNNING;
        terminal_leave_if_exited(terminal);
    } else {
        terminal_fail(terminal, text_string(&error));
    }
    if (body && terminal->launches_far) {
        close_far_input(terminal);
    }
    cJSON_Delete(body);
    text_free(&error);
}

static void read_commands(Terminal *terminal) {
    prompt_open(terminal);
    for (bool goes_on = true; goes_on && terminal->phase != PHASE_ENDED;) {
        job_hold(terminal->phase == PHASE_RUNNING && !terminal->is_exec);
        char *line = prompt_read();
        job_hold(false);
        terminal_catch_up(terminal);
        goes_on = line && (terminal->phase == PHASE_ENDED || command_execute(terminal, line));
        free(line);
    }
    prompt_close();
}

void terminal_debug(Terminal *terminal, cJSON *arguments, Text *error) {
    bool stops_on_entry = json_is_true(arguments, "stopOnEntry");
    terminal->error = error;
    /* The server refuses an encoding that it lacks, and this machine need not have the same. */
    Text refusal = {0};
    (void)encoding_choose(&terminal->encoding, json_string(arguments, "encoding", ""), &refusal);
    text_free(&refusal);
    terminal->compared = json_member(arguments, "pathMappings") ? cJSON_CreateObject() : NULL;
    terminal->stops = cJSON_CreateArray();
    terminal->filters = cJSON_CreateArray();
    terminal->displays = cJSON_CreateObject();
    uv_signal_init(client_loop(terminal->client), &terminal->interrupt);
    terminal->interrupt.data = terminal;
    uv_signal_start(&terminal->interrupt, on_interrupt, SIGINT);
    if (!begin(terminal, arguments, error)) {
        return;
    }
    if (stops_on_entry) {
        terminal_await_stop(terminal);
    } else {
        /* Only a refusal of the attach comes at once, and so before this answer. */
        cJSON_Delete(terminal_try(terminal, "threads", NULL));
        terminal_catch_up(terminal);
        if (terminal->phase != PHASE_ENDED) {
            say(STYLE_PLAIN, "Attached. The program is not stopped. Type help for the commands.\n");
        }
    }
    read_commands(terminal);
}

void terminal_free(Terminal *terminal) {
    uv_close((uv_handle_t *)&terminal->interrupt, NULL);
    client_close(terminal->client);
    breakpoints_free(terminal);
    cJSON_Delete(terminal->stop);
    cJSON_Delete(terminal->stops);
    cJSON_Delete(terminal->frame);
    cJSON_Delete(terminal->listed_source);
    values_forget(terminal);
    cJSON_Delete(terminal->filters);
    cJSON_Delete(terminal->compared);
    cJSON_Delete(terminal->displays);
}

static void detach(Terminal *terminal) {
    if (terminal->error->length == 0 && terminal->phase != PHASE_ENDED) {
        /* A program that still waits for a client must run too, with nothing to stop it. */
        breakpoints_remove_all(terminal);
        terminal_start(terminal);
        cJSON_Delete(terminal_try(terminal, "disconnect", NULL));
        say(STYLE_PLAIN, "Detached. The program runs on.\n");
    }
}

static int debug_attached(DapClient *client, const cJSON *attach, Text *error) {
    Terminal terminal = {.client = client, .first_process = (int)json_integer(attach, "pid", 0)};
    if (!terminal.client) {
        return EXIT_FAILURE;
    }
    terminal_debug(&terminal, cJSON_Duplicate(attach, true), error);
    detach(&terminal);
    terminal_free(&terminal);
    return error->length > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

int terminal_attach(const Address *address, const char *token, const cJSON *attach, Text *error) {
    return debug_attached(client_connect(address, token, ANSWER_LIMIT, error), attach, error);
}

int terminal_attach_process(int pid, const cJSON *attach, Text *error) {
    MultiplexerPipes pipes;
    bool follows_workers = !cJSON_IsFalse(json_member(attach, "workers"));
    Multiplexer *multiplexer =
        multiplexer_attach(pid, follows_workers, NULL, PROCESS_ANSWER_LIMIT, &pipes, error);
    DapClient *client = multiplexer ? client_open_pipes(pipes.input, pipes.output, error) : NULL;
    int code = debug_attached(client, attach, error);
    multiplexer_finish(multiplexer);
    return code;
}

static void debug_far(Terminal *terminal, const cJSON *settings, const char *token, Text *error) {
    cJSON *arguments = via_far_settings(settings, token);
    if (terminal->has_far_paths) {
        cJSON_DeleteItemFromObjectCaseSensitive(arguments, "workspaceFolder");
    }
    cJSON_AddBoolToObject(arguments, "stopOnEntry", terminal->launches_far);
    cJSON_AddFalseToObject(arguments, "skipLibraries");
    terminal_debug(terminal, arguments, error);
    if (!terminal->has_begun) {
        return;
    }
    if (terminal->launches_far) {
        cJSON_Delete(terminal_try(terminal, "disconnect", NULL));
    } else {
        detach(terminal);
    }
}

int terminal_via(const cJSON *settings, bool launches, Text *error) {
    const char *token = NULL;
    ViaPipes pipes;
    bool has_token = launches || token_from_environment(&token, error);
    Via *via = has_token ? via_start((Arguments){settings, error}, &pipes) : NULL;
    if (!via) {
        return EXIT_FAILURE;
    }
    Terminal terminal = {
        .client = client_open_pipes(pipes.input, pipes.output, error),
        .is_far = true,
        .launches_far = launches,
        .first_process = (int)json_integer(settings, "pid", 0),
        .has_far_paths = !json_member(settings, "pathMappings"),
    };
    if (terminal.client) {
        debug_far(&terminal, settings, token, error);
        terminal_free(&terminal);
    }
    bool has_given_up = !terminal.has_begun && terminal.interruptions > 0;
    if (has_given_up) {
        via_terminate(via);
    }
    Text failure = {0};
    via_finish(via, error->bytes, &failure);
    if (has_given_up) {
        text_free(&failure);
        text_append_string(&failure, "interrupted before the far side had answered");
    }
    if (failure.length > 0) {
        text_free(error);
        *error = failure;
    }
    if (error->length > 0 || terminal.is_cut_off) {
        return EXIT_FAILURE;
    }
    return launches ? terminal.exit_code : EXIT_SUCCESS;
}

cJSON *terminal_launch_arguments(const cJSON *launch) {
    cJSON *arguments = cJSON_Duplicate(launch, true);
    cJSON_AddTrueToObject(arguments, "launched");
    cJSON_AddTrueToObject(arguments, "stopOnEntry");
    cJSON_AddFalseToObject(arguments, "mirrorOutput");
    cJSON_AddTrueToObject(arguments, "unbuffered");
    return arguments;
}

/* The program of `run`, which has a loop of its own: that runs only once the session is over. */
typedef struct LaunchedProgram {
    uv_loop_t loop;
    Program *program;
    int code;
    bool is_cut_off; /* It has not told its own end, as after a crash. */
    Text complaint;  /* What a viewer of a snapshot has written to standard error. */
} LaunchedProgram;

static void on_child_exited(void *context, int code) {
    LaunchedProgram *child = context;
    child->code = code;
}

/* Gives whether the program has ended by itself. */
static void on_viewer_output(void *context, const char *stream, const char *bytes, size_t length) {
    (void)stream;
    text_append(&((LaunchedProgram *)context)->complaint, bytes, length);
}

static bool debug_child(LaunchedProgram *child, const cJSON *launch, Text *error) {
    int pid = program_pid(child->program);
    ServerRecord server;
    Terminal terminal = {0};
    const char *token = NULL;
    if (process_await_server(pid, PROGRAM_START_LIMIT, &server, error) &&
        process_choose_token(&server, &token, error)) {
        terminal.client = client_connect(&server.address, token, ANSWER_LIMIT, error);
    }
    if (!terminal.client) {
        return false;
    }
    terminal_debug(&terminal, terminal_launch_arguments(launch), error);
    bool has_ended = terminal.phase == PHASE_ENDED && error->length == 0;
    child->is_cut_off = has_ended && terminal.is_cut_off;
    if (!has_ended) {
        child_signal_group(pid, SIGKILL); /* Before the connection closes, which would resume it. */
    }
    terminal_free(&terminal);
    return has_ended;
}

int terminal_run(const cJSON *launch, Text *error) {
    static const ProgramHandlers handlers = {on_viewer_output, on_child_exited};
    cJSON *plan = plan_make((Arguments){launch, error});
    LaunchedProgram child = {0};
    if (!plan || uv_loop_init(&child.loop) < 0) {
        cJSON_Delete(plan);
        return EXIT_FAILURE;
    }
    /* Commands from a pipe are not for the program to read. */
    ProgramStreams streams = tty_is_terminal(stdin) ? PROGRAM_DETACHED : PROGRAM_NO_INPUT;
    streams = json_member(launch, "snapshot") ? PROGRAM_PIPED_ERRORS : streams;
    child.program = program_start(&child.loop, plan, streams, &handlers, &child, error);
    cJSON_Delete(plan);
    bool has_ended = false;
    if (child.program) {
        job_begin(program_pid(child.program));
        has_ended = debug_child(&child, launch, error);
        job_end_on_interrupt();
        if (!has_ended) {
            program_signal(child.program, SIGKILL);
        }
    }
    fflush(stdout);
    uv_run(&child.loop, UV_RUN_DEFAULT);
    job_end();
    uv_loop_close(&child.loop);
    if (child.is_cut_off) {
        exit_code_show(child.code);
    }
    if (error->length > 0) {
        viewer_explain(&child.complaint, error);
    }
    text_free(&child.complaint);
    if (error->length > 0) {
        return EXIT_FAILURE;
    }
    return has_ended ? child.code : EXIT_SUCCESS;
}

/* One run of the adapter: starting or finding the program, connecting to it, and ending. */
#include <string.h>

#include "adapter/adapter.h"
#include "adapter/ending.h"
#include "launch/configuration.h"
#include "launch/paths.h"
#include "launch/plan.h"
#include "library/client.h"
#include "library/local_source.h"
#include "library/processes.h"
#include "platform/files.h"
#include "transport/token.h"

enum {
    /* Milliseconds for a program to end, or a server to let go, before force is used. */
    GRACE_PERIOD = 3 * 1000,
};

static void flush_output(Adapter *adapter) {
    if (adapter->run.program) {
        program_flush_output(adapter->run.program);
    }
    console_flush(&adapter->console);
}

/* Tells why the run fails: in the response that it still owes, or else in the console. */
static void report(Adapter *adapter, const char *reason) {
    flush_output(adapter);
    if (adapter->run.opening) {
        adapter_refuse(adapter, adapter->run.opening, reason);
        adapter->run.opening = NULL;
        return;
    }
    Text line = {0};
    text_format(&line, "%s\n", reason);
    adapter_send(adapter, console_event("console", text_string(&line), line.length));
    text_free(&line);
}

static void end_if_idle(Adapter *adapter) {
    Run *run = &adapter->run;
    if (!run->is_active || run->program || run->supervisor || adapter->relay.connection) {
        return;
    }
    console_finish(&adapter->console);
    run->is_active = false;
    uv_timer_stop(&adapter->grace);
    adapter_run_ended(adapter);
}

static void signal_program(Run *run, int number) {
    if (run->program) {
        program_signal(run->program, number);
    }
    if (run->supervisor) {
        supervisor_signal(run->supervisor, number);
    }
}

static void on_grace_over(uv_timer_t *timer) {
    Adapter *adapter = timer->data;
    if (adapter->run.program) {
        program_signal(adapter->run.program, SIGKILL);
    }
    if (adapter->run.supervisor) {
        supervisor_abort(adapter->run.supervisor, "the program was killed");
    }
    if (adapter->relay.connection) {
        connection_abort(adapter->relay.connection, NULL);
    }
}

/* The signal goes first, so that a stopped program runs on only if it handles the signal. A
 * supervisor sends it later, so its program stays stopped. */
void run_end(Adapter *adapter) {
    signal_program(&adapter->run, SIGTERM);
    if (!adapter->run.supervisor) {
        relay_leave(&adapter->relay);
    }
    if (!uv_is_active((uv_handle_t *)&adapter->grace)) {
        uv_timer_start(&adapter->grace, on_grace_over, GRACE_PERIOD, 0);
    }
    end_if_idle(adapter);
}

/* A program can handle the signal only while it runs, and the debugger stays for that handler. */
void run_terminate(Adapter *adapter) {
    Run *run = &adapter->run;
    if (run->pid == 0) {
        run_end(adapter);
        return;
    }
    /* Through a supervisor, the signal could come after the program had run on. */
    if (run->program) {
        program_signal(run->program, SIGTERM);
    } else {
        uv_kill(run->pid, SIGTERM);
    }
    if (run->stopped_thread != 0 && adapter->relay.connection) {
        cJSON *thread = cJSON_CreateObject();
        cJSON_AddNumberToObject(thread, "threadId", run->stopped_thread);
        adapter_send(adapter, message_event("continued", cJSON_Duplicate(thread, true)));
        connection_send(adapter->relay.connection, message_request("continue", thread));
        run->stopped_thread = 0;
    }
}

static void fail(Adapter *adapter, const char *reason) {
    adapter->run.is_ending = true;
    report(adapter, reason);
    run_end(adapter);
}

void run_pause(Adapter *adapter, bool paused) {
    if (adapter->run.program) {
        program_pause_output(adapter->run.program, paused);
    }
    if (adapter->relay.connection) {
        connection_pause(adapter->relay.connection, paused);
    }
}

/* The server. */

static void on_initialized(void *context, cJSON *capabilities) {
    cJSON *body = cJSON_CreateObject();
    capabilities_add_own(capabilities);
    cJSON_AddItemToObject(body, "capabilities", capabilities);
    adapter_send(context, message_event("capabilities", body));
}

/* The console loses nothing when mirrored output is dropped, so a report of that would mislead,
 * unless the server has other output to drop. */
static void take_server_output(Adapter *adapter, cJSON *event) {
    Run *run = &adapter->run;
    if (console_label(&adapter->console, event)) {
        return;
    }
    const cJSON *data = json_member(json_member(event, "body"), "data");
    if (json_member(data, "droppedBytes") && !run->has_logged) {
        cJSON_Delete(event);
        return;
    }
    run->has_logged = true;
    if (run->program) {
        program_flush_output(run->program);
    }
    adapter_send(adapter, event);
}

static bool answers_opening(const cJSON *message) {
    return message_is(message, "response", "launch") || message_is(message, "response", "attach") ||
           message_is(message, "response", "restart");
}

/* A step can lead into a file that has no breakpoint, and the user may open any frame. The relay
 * drops the responses. */
static void compare_sources(Adapter *adapter, const cJSON *trace) {
    const cJSON *frame = NULL;
    cJSON_ArrayForEach(frame, json_member(json_member(trace, "body"), "stackFrames")) {
        cJSON *arguments = local_source_comparison(frame, adapter->run.compared);
        if (arguments) {
            connection_send(adapter->relay.connection,
                            message_request("breakpointLocations", arguments));
        }
    }
}

/* The end is told once, after the program's last output. */
static void on_server_message(void *context, cJSON *message) {
    Adapter *adapter = context;
    Run *run = &adapter->run;
    if (message_is(message, "event", "exited")) {
        if (!run->is_launch || run->is_far) {
            run->has_exit_code = true;
            run->exit_code = (int)json_integer(json_member(message, "body"), "exitCode", 0);
        }
        cJSON_Delete(message);
    } else if (message_is(message, "event", "terminated")) {
        run->is_under_way = false;
        relay_leave(&adapter->relay);
        cJSON_Delete(message);
    } else if (run->is_piped && message_is(message, "event", "output")) {
        take_server_output(adapter, message);
    } else {
        if (message_is(message, "event", "stopped")) {
            run->stopped_thread = (int)json_integer(json_member(message, "body"), "threadId", 0);
            flush_output(adapter);
        } else if (message_tells_of_resuming(message)) {
            run->stopped_thread = 0;
        } else if (answers_opening(message)) {
            run->is_under_way = json_is_true(message, "success");
        } else if (run->compared && message_is(message, "response", "stackTrace")) {
            compare_sources(adapter, message);
        }
        adapter_send(adapter, message);
    }
}

static int64_t on_server_request(void *context, cJSON *request) {
    return adapter_send(context, request);
}

static void explain_closing(void *context, const char *reason, Text *explanation) {
    Run *run = &((Adapter *)context)->run;
    multiplexer_finish(run->multiplexer);
    run->multiplexer = NULL;
    if (run->via) {
        via_finish(run->via, reason, explanation);
        run->via = NULL;
    }
}

/* Of a program that we launched, the exit code tells more. */
static void on_server_closed(void *context, const char *reason) {
    Adapter *adapter = context;
    const Run *run = &adapter->run;
    bool is_all_we_know = !run->is_launch || run->is_far;
    if (is_all_we_know && run->is_under_way && !run->is_ending) {
        adapter_send(adapter, ending_loss_event(reason));
    } else if (is_all_we_know && reason) {
        report(adapter, reason);
    }
    end_if_idle(adapter);
}

const RelayHandlers run_relay_handlers = {
    .initialized = on_initialized,
    .message = on_server_message,
    .request = on_server_request,
    .explain = explain_closing,
    .closed = on_server_closed,
};

/* Takes over `arguments`. */
static void forward_opening(Adapter *adapter, const char *command, cJSON *arguments) {
    cJSON *request = adapter->run.opening;
    adapter->run.opening = NULL;
    cJSON_DeleteItemFromObjectCaseSensitive(request, "arguments");
    cJSON_AddItemToObject(request, "arguments", arguments);
    relay_forward(&adapter->relay, request, command);
}

static void send_attach(Adapter *adapter) {
    Run *run = &adapter->run;
    cJSON *arguments = cJSON_Duplicate(run->configuration, true);
    cJSON_DeleteItemFromObjectCaseSensitive(arguments, "remoteEditor");
    if (!cJSON_IsBool(json_member(arguments, "skipLibraries"))) {
        cJSON_DeleteItemFromObjectCaseSensitive(arguments, "skipLibraries");
        cJSON_AddTrueToObject(arguments, "skipLibraries");
    }
    if (run->is_launch) {
        cJSON_AddTrueToObject(arguments, "launched");
        /* A terminal needs neither of these, and a command's processes may write anywhere. */
        cJSON_DeleteItemFromObjectCaseSensitive(arguments, "mirrorOutput");
        cJSON_AddBoolToObject(arguments, "mirrorOutput", run->is_piped && !run->multiplexer);
        cJSON_AddBoolToObject(arguments, "unbuffered", run->is_piped);
    }
    forward_opening(adapter, "attach", arguments);
}

static void connect_to(Adapter *adapter, const Address *address, const char *token) {
    if (relay_open(&adapter->relay, &adapter->loop, address, token,
                   adapter->initialize_arguments)) {
        send_attach(adapter);
    } else {
        fail(adapter, "out of memory");
    }
}

/* A far editor could not reach a worker's port, so it gets the workers as threads. */
static void connect_to_multiplexer(Adapter *adapter, MultiplexerPipes pipes, Text *error) {
    cJSON *initialize = cJSON_Duplicate(adapter->initialize_arguments, true);
    if (json_member(adapter->run.configuration, "remoteEditor")) {
        cJSON_DeleteItemFromObjectCaseSensitive(initialize, "supportsStartDebuggingRequest");
    }
    if (!relay_open_pipes(&adapter->relay, &adapter->loop, pipes.input, pipes.output, initialize)) {
        text_append_string(error, "out of memory");
        explain_closing(adapter, NULL, error);
    }
    cJSON_Delete(initialize);
}

static void attach_to_process(Adapter *adapter, int pid, const char *token, Text *error) {
    MultiplexerPipes pipes;
    bool follows_workers = !cJSON_IsFalse(json_member(adapter->run.configuration, "workers"));
    adapter->run.multiplexer =
        multiplexer_attach(pid, follows_workers, token, PROCESS_ANSWER_LIMIT, &pipes, error);
    if (adapter->run.multiplexer) {
        connect_to_multiplexer(adapter, pipes, error);
    }
    if (adapter->run.multiplexer) {
        send_attach(adapter);
    }
}

/* The far side's adapter launches or attaches, and this one only relays. */
static void go_via(Adapter *adapter, Arguments arguments) {
    Run *run = &adapter->run;
    const char *token = NULL;
    ViaPipes pipes;
    if (run->is_launch || token_from_environment(&token, arguments.error)) {
        run->via = via_start(arguments, &pipes);
    }
    if (run->via && relay_open_pipes(&adapter->relay, &adapter->loop, pipes.input, pipes.output,
                                     adapter->initialize_arguments)) {
        forward_opening(adapter, run->is_launch ? "launch" : "attach",
                        via_far_settings(run->configuration, token));
    } else if (run->via) {
        text_append_string(arguments.error, "out of memory");
        explain_closing(adapter, NULL, arguments.error);
    }
}

static int read_port(Arguments arguments) {
    int64_t port = json_integer(arguments.object, "port", -1);
    bool is_port = 0 <= port && port <= UINT16_MAX;
    if (!is_port && argument_is_present(arguments, "port") && !arguments_failed(arguments)) {
        text_format(arguments.error, "'port' must be an integer from 0 to %d", UINT16_MAX);
    }
    return is_port ? (int)port : 0;
}

/* The session is still of use, but names that start at that folder will not bind. */
static void warn_of_missing_folder(Adapter *adapter, const char *folder) {
    if (!*folder || paths_exists(NULL, folder)) {
        return;
    }
    Text warning = {0};
    text_format(&warning, "The folder '%s' of 'cwd' does not exist.\n", folder);
    adapter_send(adapter, console_event("console", text_string(&warning), warning.length));
    text_free(&warning);
}

static void attach(Adapter *adapter, Arguments arguments) {
    const char *host = argument_string(arguments, "host", NULL);
    int port = read_port(arguments);
    int pid = argument_count(arguments, "pid", 0);
    if (arguments_failed(arguments)) {
        return;
    }
    warn_of_missing_folder(adapter, json_string(arguments.object, "cwd", ""));
    const char *token = json_string(json_member(arguments.object, "remoteEditor"), "token", NULL);
    if (pid != 0 && multiplexer_is_available()) {
        attach_to_process(adapter, pid, token, arguments.error);
        return;
    }
    ServerRecord server = {0};
    if (pid != 0 && process_find_server(pid, PROCESS_ANSWER_LIMIT, &server, arguments.error)) {
        process_choose_token(&server, &token, arguments.error);
    } else if (pid == 0 && port != 0 &&
               (token || token_from_environment(&token, arguments.error))) {
        address_set(&server.address, host, port, arguments.error);
    } else if (pid == 0 && port == 0) {
        text_append_string(arguments.error, "attach needs a 'port' or a 'pid'");
    }
    if (!arguments_failed(arguments)) {
        connect_to(adapter, &server.address, token);
    }
}

/* A launched program. */

static void announce(Adapter *adapter, int pid) {
    cJSON *body = cJSON_CreateObject();
    const cJSON *host = cJSON_GetArrayItem(json_member(adapter->run.configuration, "command"), 0);
    const char *snapshot = json_string(adapter->run.configuration, "snapshot", "");
    const char *program = json_string(adapter->run.configuration, "program", snapshot);
    cJSON_AddStringToObject(body, "name", host ? host->valuestring : program);
    cJSON_AddNumberToObject(body, "systemProcessId", pid);
    cJSON_AddBoolToObject(body, "isLocalProcess",
                          !json_member(adapter->run.configuration, "remoteEditor"));
    cJSON_AddStringToObject(body, "startMethod", "launch");
    adapter_send(adapter, message_event("process", body));
}

/* The token that the launch's `env` gives the program, or NULL. `storage` may hold it. */
static bool find_launch_token(const cJSON *launch, Text *storage, const char **token, Text *error) {
    const cJSON *environment = json_member(launch, "env");
    const char *file = json_string(environment, "MOONSTEP_TOKEN_FILE", "");
    const char *folder = json_string(launch, "cwd", "");
    *token = json_string(environment, "MOONSTEP_TOKEN", NULL);
    if (!file[0]) {
        return true;
    }
    Text path = {0};
    bool is_in_folder = folder[0] && files_root_length(file) == 0;
    text_format(&path, "%s%s%s", is_in_folder ? folder : "", is_in_folder ? "/" : "", file);
    bool is_read = token_read_file(text_string(&path), storage, error);
    *token = storage->bytes;
    text_free(&path);
    return is_read;
}

static void on_started(void *context, int pid) {
    Adapter *adapter = context;
    Run *run = &adapter->run;
    run->pid = pid;
    announce(adapter, pid);
    if (json_is_true(run->configuration, "noDebug")) {
        adapter_send(adapter, message_response(run->opening, NULL));
        cJSON_Delete(run->opening);
        run->opening = NULL;
        return;
    }
    if (run->multiplexer) {
        send_attach(adapter);
        return;
    }
    Text error = {0};
    ServerRecord server;
    Text file_token = {0};
    const char *token = NULL;
    if (process_await_server(pid, PROGRAM_START_LIMIT, &server, &error) &&
        find_launch_token(run->configuration, &file_token, &token, &error) &&
        process_choose_token(&server, &token, &error)) {
        connect_to(adapter, &server.address, token);
    } else {
        text_append_string(&error, "; its output may say why");
        fail(adapter, text_string(&error));
    }
    text_free(&file_token);
    text_free(&error);
}

static void on_output(void *context, const char *stream, const char *bytes, size_t length) {
    static const char BANNER[] = "moonstep: listening on ";
    Adapter *adapter = context;
    size_t skipped = 0;
    if (adapter->run.awaits_banner && strcmp(stream, "stderr") == 0) {
        adapter->run.awaits_banner = false;
        const char *end = memchr(bytes, '\n', length);
        if (end && strncmp(bytes, BANNER, strlen(BANNER)) == 0) {
            skipped = (size_t)(end - bytes) + 1;
        }
    }
    console_write(&adapter->console, stream, bytes + skipped, length - skipped);
}

static void on_ended(void *context, int code, const char *reason) {
    Adapter *adapter = context;
    Run *run = &adapter->run;
    run->program = NULL;
    run->supervisor = NULL;
    run->pid = 0;
    run->has_exit_code = reason == NULL;
    run->exit_code = code;
    if (reason) {
        report(adapter, reason);
    }
    run_end(adapter);
}

static void on_exited(void *context, int code) {
    on_ended(context, code, NULL);
}

static void launch_in_console(Adapter *adapter, cJSON *plan, Text *error) {
    static const ProgramHandlers handlers = {.output = on_output, .exited = on_exited};
    Run *run = &adapter->run;
    run->program = program_start(&adapter->loop, plan, PROGRAM_PIPED, &handlers, adapter, error);
    cJSON_Delete(plan);
    run->is_piped = run->awaits_banner = true;
    if (run->program) {
        on_started(adapter, program_pid(run->program));
    }
}

static void launch_in_terminal(Adapter *adapter, cJSON *plan, const char *kind, Text *error) {
    static const SupervisorHandlers handlers = {.started = on_started, .ended = on_ended};
    cJSON *arguments = cJSON_CreateObject();
    cJSON_AddStringToObject(arguments, "kind", kind);
    cJSON_AddStringToObject(arguments, "title", "Moonstep");
    /* The terminal may start anywhere, so the folder must not be relative to ours. */
    Text folder = {0};
    client_source_path(&folder, json_string(plan, "cwd", "."));
    cJSON_DeleteItemFromObjectCaseSensitive(plan, "cwd");
    cJSON_AddStringToObject(plan, "cwd", text_string(&folder));
    cJSON_AddStringToObject(arguments, "cwd", text_string(&folder));
    text_free(&folder);
    cJSON *command = cJSON_AddArrayToObject(arguments, "args");
    adapter->run.supervisor =
        supervisor_open(&adapter->loop, plan, command, &handlers, adapter, error);
    if (adapter->run.supervisor) {
        adapter_send(adapter, message_request("runInTerminal", arguments));
    } else {
        cJSON_Delete(arguments);
    }
}

/* The kind of terminal that the configuration asks for, or NULL for the debug console. A host may
 * well need one, so a command gets it by default. */
static const char *terminal_kind(const Adapter *adapter, Arguments arguments) {
    bool has_terminal = json_is_true(adapter->initialize_arguments, "supportsRunInTerminalRequest");
    bool prefers_terminal = has_terminal && configuration_has_command(arguments.object) &&
                            !json_member(arguments.object, "remoteEditor");
    const char *console = argument_string(
        arguments, "console", prefers_terminal ? "integratedTerminal" : "internalConsole");
    if (strcmp(console, "internalConsole") == 0) {
        return NULL;
    }
    bool is_external = strcmp(console, "externalTerminal") == 0;
    if (!is_external && strcmp(console, "integratedTerminal") != 0) {
        text_append_string(arguments.error, "'console' must be internalConsole, "
                                            "integratedTerminal or externalTerminal");
    } else if (!has_terminal) {
        text_append_string(arguments.error, "this editor has no terminal: use internalConsole");
    }
    return is_external ? "external" : "integrated";
}

static cJSON *plan_command(Adapter *adapter, Arguments arguments) {
    Run *run = &adapter->run;
    if (json_is_true(arguments.object, "noDebug") || arguments_failed(arguments)) {
        return plan_make_command(arguments, NULL);
    }
    MultiplexerPipes pipes;
    Text file_token = {0};
    const char *token = NULL;
    if (find_launch_token(arguments.object, &file_token, &token, arguments.error)) {
        run->multiplexer = multiplexer_await(token, &pipes, arguments.error);
    }
    text_free(&file_token);
    if (run->multiplexer) {
        connect_to_multiplexer(adapter, pipes, arguments.error);
    }
    return run->multiplexer ? plan_make_command(arguments, multiplexer_invitation(run->multiplexer))
                            : NULL;
}

static void launch(Adapter *adapter, Arguments arguments) {
    const char *kind = terminal_kind(adapter, arguments);
    cJSON *plan = configuration_has_command(arguments.object) ? plan_command(adapter, arguments)
                                                              : plan_make(arguments);
    if (plan && kind) {
        launch_in_terminal(adapter, plan, kind, arguments.error);
    } else if (plan) {
        launch_in_console(adapter, plan, arguments.error);
    }
}

/* Each run does this anew, so that a restart sees an edited envFile. */
static bool configure(Adapter *adapter, Text *error) {
    Run *run = &adapter->run;
    Text warnings = {0};
    run->is_far = configuration_has_via(run->typed);
    if (!run->is_far) {
        configuration_describe_unknown(run->typed, &warnings);
    }
    if (warnings.length > 0) {
        adapter_send(adapter, console_event("console", text_string(&warnings), warnings.length));
    }
    text_free(&warnings);
    cJSON_Delete(run->configuration);
    run->configuration = cJSON_Duplicate(run->typed, true);
    cJSON_Delete(run->compared);
    bool may_be_elsewhere = (run->is_far || json_member(run->typed, "port")) &&
                            !json_member(run->typed, "remoteEditor");
    run->compared = may_be_elsewhere ? cJSON_CreateObject() : NULL;
    /* The program of an attach may have encodings that this machine lacks. */
    const char *encoding =
        run->is_launch && !run->is_far ? json_string(run->configuration, "encoding", "") : "";
    return configuration_normalize(run->configuration, run->is_launch, error) &&
           encoding_choose(&adapter->console.encoding, encoding, error);
}

void run_begin(Adapter *adapter, cJSON *request) {
    Run *run = &adapter->run;
    run->is_active = true;
    run->is_piped = run->has_logged = run->has_exit_code = false;
    run->is_under_way = run->is_ending = false;
    run->stopped_thread = 0;
    run->opening = request;
    Text error = {0};
    bool is_configured = configure(adapter, &error);
    Arguments arguments = {run->configuration, &error};
    if (is_configured && run->is_far) {
        go_via(adapter, arguments);
    } else if (is_configured && run->is_launch) {
        launch(adapter, arguments);
    } else if (is_configured) {
        attach(adapter, arguments);
    }
    if (arguments_failed(arguments)) {
        fail(adapter, text_string(&error));
    }
    text_free(&error);
}

#include "adapter/adapter.h"

#include <string.h>

#include "adapter/ending.h"
#include "library/capabilities.h"
#include "library/files.h"
#include "library/local_source.h"
#include "platform/sigpipe.h"

enum {
    /* Unsent bytes at which the program has to wait for the editor. */
    EDITOR_BACKLOG_LIMIT = 1 << 20,
};

void capabilities_add_own(cJSON *capabilities) {
    cJSON_AddTrueToObject(capabilities, "supportsRestartRequest");
    cJSON_AddTrueToObject(capabilities, "supportsTerminateRequest");
}

int64_t adapter_send(Adapter *adapter, cJSON *message) {
    if (!adapter->editor) {
        cJSON_Delete(message);
        return 0;
    }
    int64_t sequence = connection_send(adapter->editor, message);
    if (connection_backlog(adapter->editor) > EDITOR_BACKLOG_LIMIT) {
        run_pause(adapter, true);
    }
    return sequence;
}

void adapter_refuse(Adapter *adapter, cJSON *request, const char *reason) {
    adapter_send(adapter, message_error(request, reason));
    cJSON_Delete(request);
}

static void reply(Adapter *adapter, cJSON *request, cJSON *body) {
    adapter_send(adapter, message_response(request, body));
    cJSON_Delete(request);
}

static void keep_object(cJSON **kept, const cJSON *object) {
    cJSON_Delete(*kept);
    *kept = cJSON_IsObject(object) ? cJSON_Duplicate(object, true) : cJSON_CreateObject();
}

static void handle_initialize(Adapter *adapter, cJSON *request) {
    keep_object(&adapter->initialize_arguments, json_member(request, "arguments"));
    cJSON *capabilities = capabilities_of_every_server();
    capabilities_add_own(capabilities);
    reply(adapter, request, capabilities);
}

static void handle_launch_or_attach(Adapter *adapter, cJSON *request) {
    if (adapter->run.is_active) {
        adapter_refuse(adapter, request, "a program is already being debugged");
        return;
    }
    adapter->run.is_launch = message_is(request, "request", "launch");
    keep_object(&adapter->run.typed, json_member(request, "arguments"));
    run_begin(adapter, request);
}

static void restart(Adapter *adapter, cJSON *request) {
    const cJSON *newer = json_member(json_member(request, "arguments"), "arguments");
    if (cJSON_IsObject(newer)) {
        keep_object(&adapter->run.typed, newer);
    }
    run_begin(adapter, request);
}

/* Serves the request that waited for the run to end. */
static void proceed(Adapter *adapter) {
    cJSON *request = adapter->waiting;
    adapter->waiting = NULL;
    if (!adapter->editor) {
        cJSON_Delete(request);
        console_close(&adapter->console);
        uv_close((uv_handle_t *)&adapter->grace, NULL);
        for (size_t index = 0; index < COUNT_OF(adapter->signals); index++) {
            uv_close((uv_handle_t *)&adapter->signals[index], NULL);
        }
    } else if (message_is(request, "request", "restart")) {
        restart(adapter, request);
    } else if (request) {
        reply(adapter, request, NULL);
        connection_close(adapter->editor);
    }
}

void adapter_run_ended(Adapter *adapter) {
    bool restarts = message_is(adapter->waiting, "request", "restart");
    cJSON *body = cJSON_CreateObject();
    if (restarts) {
        /* Makes the editor forget a stop of the old program. */
        cJSON_AddNumberToObject(body, "threadId", 1);
        cJSON_AddTrueToObject(body, "allThreadsContinued");
        adapter_send(adapter, message_event("continued", body));
    } else if (adapter->run.has_exit_code) {
        if (adapter->run.exit_code != 0 && !adapter->run.is_ending && !adapter->run.is_far) {
            adapter_send(adapter, ending_exit_event(adapter->run.exit_code));
        }
        cJSON_AddNumberToObject(body, "exitCode", adapter->run.exit_code);
        adapter_send(adapter, message_event("exited", body));
    } else {
        cJSON_Delete(body);
    }
    if (!restarts) {
        adapter_send(adapter, message_event("terminated", NULL));
    }
    proceed(adapter);
}

static void end_run_and_proceed(Adapter *adapter) {
    adapter->run.is_ending = true;
    if (adapter->run.is_active) {
        run_end(adapter);
    } else {
        proceed(adapter);
    }
}

static void handle_restart_or_disconnect(Adapter *adapter, cJSON *request) {
    if (message_is(request, "request", "restart") && !adapter->run.configuration) {
        adapter_refuse(adapter, request, "nothing has been launched or attached to");
        return;
    }
    if (adapter->waiting) {
        adapter_refuse(adapter, adapter->waiting, "cancelled");
    }
    adapter->waiting = request;
    end_run_and_proceed(adapter);
}

static void handle_terminate(Adapter *adapter, cJSON *request) {
    adapter->run.is_ending = true;
    if (adapter->run.via) {
        relay_forward(&adapter->relay, request, NULL);
        return;
    }
    reply(adapter, request, NULL);
    if (adapter->run.is_active) {
        run_terminate(adapter);
    }
}

/* A line typed into the debug console while no frame is selected is the program's input. As at
 * Lua's own prompt, "=" asks for a value instead, and so "==" stands for an input's own "=". */
static void handle_evaluate(Adapter *adapter, cJSON *request) {
    const cJSON *arguments = json_member(request, "arguments");
    const char *line = json_string(arguments, "expression", NULL);
    Program *program = adapter->run.program;
    if (!program || !line || cJSON_IsNumber(json_member(arguments, "frameId")) ||
        strcmp(json_string(arguments, "context", ""), "repl") != 0) {
        relay_forward(&adapter->relay, request, NULL);
        return;
    }
    if (line[0] == '=' && line[1] != '=') {
        char *expression = json_member(arguments, "expression")->valuestring;
        memmove(expression, expression + 1, strlen(expression));
        relay_forward(&adapter->relay, request, NULL);
        return;
    }
    const char *outcome = "Sent to the program's input. To evaluate a line, start it with =";
    bool is_end = strcmp(line, "^D") == 0;
    line += line[0] == '=';
    if (is_end) {
        program_close_input(program);
        outcome = "Closed the program's input.";
    } else if (!program_write_input(program, line, strlen(line)) ||
               !program_write_input(program, "\n", 1)) {
        adapter_refuse(adapter, request, "the program's input is closed");
        return;
    }
    cJSON *body = cJSON_CreateObject();
    cJSON_AddStringToObject(body, "result", outcome);
    cJSON_AddNumberToObject(body, "variablesReference", 0);
    reply(adapter, request, body);
}

static void handle_set_breakpoints(Adapter *adapter, cJSON *request) {
    const cJSON *arguments = json_member(request, "arguments");
    local_source_add_fingerprint(cJSON_GetObjectItemCaseSensitive(arguments, "source"));
    relay_forward(&adapter->relay, request, NULL);
}

static void take_response(Adapter *adapter, cJSON *response) {
    if (message_is(response, "response", "runInTerminal") && !json_is_true(response, "success") &&
        adapter->run.supervisor) {
        supervisor_abort(adapter->run.supervisor,
                         json_string(response, "message", "the editor could not open a terminal"));
    }
    relay_respond(&adapter->relay, response);
}

static void on_editor_message(void *context, cJSON *message) {
    static const struct {
        const char *command;
        void (*handle)(Adapter *adapter, cJSON *request);
    } own_requests[] = {
        {"initialize", handle_initialize},
        {"launch", handle_launch_or_attach},
        {"attach", handle_launch_or_attach},
        {"restart", handle_restart_or_disconnect},
        {"disconnect", handle_restart_or_disconnect},
        {"terminate", handle_terminate},
        {"evaluate", handle_evaluate},
        {"setBreakpoints", handle_set_breakpoints},
    };
    Adapter *adapter = context;
    for (size_t index = 0; index < COUNT_OF(own_requests); index++) {
        if (message_is(message, "request", own_requests[index].command)) {
            own_requests[index].handle(adapter, message);
            return;
        }
    }
    if (message_is(message, "request", NULL)) {
        relay_forward(&adapter->relay, message, NULL);
    } else {
        take_response(adapter, message);
    }
}

static void on_editor_drained(void *context) {
    run_pause(context, false);
}

static void on_editor_closed(void *context, const char *reason) {
    Adapter *adapter = context;
    adapter->editor = NULL;
    if (reason) {
        text_append_string(adapter->error, reason);
    }
    run_pause(adapter, false);
    end_run_and_proceed(adapter);
}

static void on_console_event(void *context, cJSON *event) {
    adapter_send(context, event);
}

static void on_signal(uv_signal_t *handle, int number) {
    (void)number;
    Adapter *adapter = handle->data;
    if (adapter->editor) {
        connection_abort(adapter->editor, NULL);
    }
}

static void catch_signals(Adapter *adapter) {
    static const int numbers[COUNT_OF(adapter->signals)] = {SIGTERM, SIGINT, SIGHUP};
    for (size_t index = 0; index < COUNT_OF(numbers); index++) {
        uv_signal_init(&adapter->loop, &adapter->signals[index]);
        adapter->signals[index].data = adapter;
        uv_signal_start(&adapter->signals[index], on_signal, numbers[index]);
    }
}

int adapter_main(Text *error) {
    static const ConnectionHandlers handlers = {
        .message = on_editor_message,
        .drained = on_editor_drained,
        .closed = on_editor_closed,
    };
    Adapter adapter = {.error = error};
    adapter.relay = (Relay){.handlers = &run_relay_handlers, .context = &adapter};
    if (uv_loop_init(&adapter.loop) == 0) {
        adapter.editor =
            connection_open_pipes(&adapter.loop, FILE_INPUT, FILE_OUTPUT, &handlers, &adapter);
    }
    if (!adapter.editor) {
        text_append_string(error, "cannot start the event loop");
        return EXIT_FAILURE;
    }
    sigpipe_ignore();
    catch_signals(&adapter);
    console_open(&adapter.console, &adapter.loop, on_console_event, &adapter);
    uv_timer_init(&adapter.loop, &adapter.grace);
    adapter.grace.data = &adapter;
    uv_run(&adapter.loop, UV_RUN_DEFAULT);
    uv_loop_close(&adapter.loop);
    cJSON_Delete(adapter.initialize_arguments);
    cJSON_Delete(adapter.run.typed);
    cJSON_Delete(adapter.run.compared);
    cJSON_Delete(adapter.run.configuration);
    return error->length > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
